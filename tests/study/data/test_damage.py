"""Damaged files and full disks: a clear error or the right result, and nothing lost."""

import contextlib
import json
import random
import shutil
from pathlib import Path

import pytest
import xarray as xr

import mcmine as mm
from mcmine.study.data.files import Store
from mcmine.study.run import planner, runner
from tests.processes import run_python
from tests.study.studies import agent, assert_same_results, config, run

RELEASED = Path(__file__).parents[2] / "released" / "stored"
TABLE = config(agents={"blind": agent("Blind")}, games=300)


def damaged(content, count):
    """Copies that are cut, zeroed from some place on, or wrong in one bit or one block."""
    rng = random.Random(0)
    used = [at for at, byte in enumerate(content) if byte]
    for at in rng.choices(used, k=count):
        yield content[:at]
        yield content[:at].ljust(len(content), b"\0")
        yield content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]
        yield (content[:at] + rng.randbytes(64) + content[at + 64 :])[: len(content)]


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """The bytes of a journal with every game in it, in chunks of ten, and those games."""
    out = tmp_path_factory.mktemp("journal") / "a.nc"
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(ZeroDivisionError):
        patch.setattr(planner, "_MOST_GAMES", 10)
        patch.setattr(Store, "write", lambda *_: 1 / 0)
        run(TABLE, out)
    return Path(f"{out}.partial").read_bytes(), run(TABLE, out)


def test_a_cut_journal_keeps_the_games_before_the_cut(journal, tmp_path, caplog):
    content, whole = journal
    (tmp_path / "a.nc.partial").write_bytes(content[:-100])
    resumed = run(TABLE, tmp_path / "a.nc")
    assert_same_results(resumed, whole)
    xr.testing.assert_equal(resumed.cpu_time[0, :200], whole.cpu_time[0, :200])
    assert "a.nc.partial was damaged" in caplog.text
    assert (tmp_path / "a.nc.partial.damaged").read_bytes() == content[:-100]


@pytest.mark.slow
def test_no_damage_to_a_journal_changes_a_result(journal, tmp_path, monkeypatch):
    content, whole = journal
    monkeypatch.setattr(runner, "check_storable", lambda *_: None)
    monkeypatch.setattr(Store, "write", lambda *_: None)
    for copy in [b"", b"my notes", *damaged(content, 5)]:
        (tmp_path / "a.nc.partial").write_bytes(copy)
        assert_same_results(run(TABLE, tmp_path / "a.nc"), whole)


@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9, 0.99])
def test_a_cut_journal_of_the_release_is_mended_too(kept, tmp_path):
    content = (RELEASED / "unfinished.nc.partial").read_bytes()
    (tmp_path / "a.nc.partial").write_bytes(content[: int(kept * len(content))])
    options = {"games": 4, "allow_changed_code": True}
    resumed = run(RELEASED / "unfinished.toml", tmp_path / "a.nc", **options)
    assert resumed.outcome.isin(["cleared", "dead"]).all()


def test_a_damaged_dataset_is_refused_and_left_alone(tmp_path):
    table, out = config(games=2), tmp_path / "a.nc"
    run(table, out)
    for copy in damaged(out.read_bytes(), 10):
        out.write_bytes(copy)
        with pytest.raises(mm.McmineError, match="damaged"):
            mm.compare(out)
    with pytest.raises(mm.McmineError, match="damaged"):
        run(table, out)
    assert out.read_bytes() == copy


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_dataset_with_no_checksum_and_a_block_of_zeros_is_refused(tmp_path):
    content = (RELEASED / "games.nc").read_bytes()
    for at in [48, *(content.index(mark) for mark in (b"OCHK", b"FRHP", b"TREE"))]:
        (tmp_path / "a.nc").write_bytes(content[:at] + bytes(64) + content[at + 64 :])
        with pytest.raises(mm.McmineError, match="damaged"):
            mm.compare(tmp_path / "a.nc")


@pytest.mark.parametrize(
    "change", [{"config": '{"kind": "ga'}, {"errors": "[[1]]"}, {"kind": "gamez"}]
)
def test_damaged_attributes_are_named(change):
    with pytest.raises(mm.McmineError, match="is damaged"):
        mm.compare(xr.load_dataset(RELEASED / "games.nc").assign_attrs(change))


def test_a_dataset_needs_no_fingerprint_to_be_compared():
    dataset = xr.load_dataset(RELEASED / "games.nc")
    del dataset.attrs["code_fingerprint"]  # as merging the results of two versions does
    assert len(mm.compare(dataset).ranking) == 8


def test_a_dataset_that_another_program_edited_still_opens(tmp_path):
    run(config(games=2), tmp_path / "a.nc")
    xr.Dataset(attrs={"note": "mine"}).to_netcdf(tmp_path / "a.nc", mode="a")
    assert mm.compare(tmp_path / "a.nc").dataset.note == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    "part",
    [
        lambda whole: whole.drop_vars("peeks"),
        lambda whole: whole.isel(agent=0),
        lambda whole: whole.isel(agent=[1, 0]),
        lambda whole: whole.isel(game=[1]),
    ],
)
def test_a_part_of_a_study_is_not_extended(part, tmp_path):
    part(run(config(games=2))).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(mm.McmineError, match="only a part"):
        run(config(games=3), tmp_path / "a.nc")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": {"a\0b": agent("Blind")}}, r"'a\\x00b' has a character"),
        ({"agents": {"a\ud800": agent("Blind")}}, "has a character"),
        ({"agents": {"a": agent("Faulty")}, "sweep": {"fault": ["a", "\0"]}}, "has a character"),
        ({"agents": {"a": agent("Faulty", fault="\udc80")}}, "cannot be stored"),
        ({"sweep": {"limit": [1, 10**30]}}, "cannot be stored"),
        ({"sweep": {"limit": [0.5, 10**400]}}, "cannot be stored"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_any_game(changes, message, tmp_path):
    with pytest.raises(mm.McmineError, match=message):
        run(config(**changes), tmp_path / "a.nc")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("label", ["", " ", "a/b", "é ✹", "a\nb", "=1+1"])
def test_any_other_label_is_stored_as_it_is(label, tmp_path):
    run(config(agents={label: agent("Blind")}, games=1), tmp_path / "a.nc")
    assert mm.compare(tmp_path / "a.nc").dataset.agent.item() == label


@pytest.mark.slow
@pytest.mark.parametrize(
    ("games", "cause"),
    [(40, "Every game is saved in a.nc.partial"), (700, "cannot save progress")],
)
def test_a_full_disk_ends_a_study_with_one_line_and_loses_nothing(games, cause, tmp_path):
    table, out = TABLE | {"games": games}, tmp_path / "a.nc"
    run(table, out, games=3)
    before = out.read_bytes()
    path = tmp_path / "a.toml"
    plug_in = json.dumps(agent("Blind")["agent"])
    path.write_text(f'games = {games}\nboards = "6x6/5"\nagents.blind.agent = {plug_in}')
    command = ["-m", "mcmine", "study", path, "--out", out, "--workers", 0, "--quiet"]
    status, _, said = run_python(*command, file_bytes=30_000)
    assert status == 1 and cause in said and said.count("\n") == 1
    assert out.read_bytes() == before
    assert_same_results(run(table, out), run(table))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.nc", "a.toml"]


@pytest.mark.slow
def test_a_full_disk_leaves_the_weights_that_a_fit_began_with(tmp_path):
    path = Path(shutil.copy(RELEASED / "weights.json", tmp_path))
    command = ["-m", "mcmine", "fit", "--weights", path, "--out", path, "--games", "100"]
    status, _, said = run_python(*command, file_bytes=30_000)
    assert status == 1 and "weights.json" in said and said.count("\n") == 1
    assert sorted(each.name for each in tmp_path.iterdir()) == [path.name, f"{path.name}.partial"]
    assert path.read_bytes() == (RELEASED / "weights.json").read_bytes()
