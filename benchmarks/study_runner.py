"""The study runner: two workers against one, its overhead, and the memory of a million games.

    python benchmarks/study_runner.py [speedup] [overhead] [memory] [--seconds 60]

`speedup` is in wall-clock time, so it needs two idle cores. `memory` plays its games for real,
on a small board, and takes a few minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import mcmine as mm
from mcmine.game.boardsets import deal

AGENT = "safest"


def bare_seconds(boards: str, games: int) -> float:
    """CPU time of the plainest loop that deals and plays the same games, and records nothing."""
    agent, began = mm.make_agent(AGENT), time.process_time()
    for game in range(games):
        mm.play_game(deal(boards, 0, game).new_game(), agent)
    return time.process_time() - began


def games_in(seconds: float, boards: str) -> int:
    bare_seconds(boards, 300)
    return round(seconds * 300 / bare_seconds(boards, 300))


def run_command(boards: str, games: int, workers: int) -> tuple[float, float, int]:
    """Wall-clock seconds, CPU seconds and peak bytes of `mcmine study`, its workers included."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "study.toml")
        config.write_text(f'agents = ["{AGENT}"]\nboards = "{boards}"\ngames = {games}\n')
        command = [sys.executable, "-m", "mcmine", "study", str(config), "--quiet"]
        command += ["--out", str(config.with_suffix(".nc")), "--workers", str(workers)]
        began, process = time.perf_counter(), psutil.Popen(command, stdout=subprocess.DEVNULL)
        cpu, peak = {}, 0
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
        if process.returncode:
            sys.exit("the study failed")
        return time.perf_counter() - began, sum(cpu.values()), peak


def speedup(seconds: float) -> None:
    games = games_in(seconds, "expert")
    one, two = (run_command("expert", games, workers)[0] for workers in (1, 2))
    one_start, two_start = (run_command("expert", 2, workers)[0] for workers in (1, 2))
    print(
        f"{games:,} expert games: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f}x"
    )
    ratio = (one - one_start) / (two - two_start)
    print(f"  less {one_start:.1f} s and {two_start:.1f} s of starting up: {ratio:.2f}x")


def overhead(seconds: float) -> None:
    for boards in ("expert", "beginner"):
        games = games_in(seconds / 4, boards)
        bare = bare_seconds(boards, games)
        for workers in (0, 1):
            start = run_command(boards, 2, workers)[1]
            extra = (run_command(boards, games, workers)[1] - start) / bare - 1
            print(
                f"{games:,} {boards} games of {1000 * bare / games:.2f} ms, --workers {workers}: "
                f"{extra:+.1%} CPU time, after {start:.1f} s of starting up"
            )


def memory(_: float) -> None:
    peak = run_command("4x4/1", 1_000_000, workers=2)[2]
    print(f"A million games: {peak / 2**20:.0f} MiB at most, over the command and two workers")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speedup, overhead, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--seconds", type=float, default=60, help="the CPU time of the games")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.seconds)
