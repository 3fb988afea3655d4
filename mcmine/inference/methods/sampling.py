"""The samplers as methods of `mm.posterior`, and the choice of kernel in `gibbs`.

| Position | Kernel | File |
|---|---|---|
| under a tilt | `"checkerboard metropolis"` | `samplers/ising/metropolis.py` |
| a frontier too wide for blocks | `"window gibbs"` | `windows/run.py` |
| any other | `"block gibbs"` | `samplers/gibbs/kernel.py` |

Under a tilt `smc` is `"tempered smc"`, in `samplers/ising/tempering.py`.
"""

import contextlib
import functools
import inspect
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from mcmine.game.position import Position
from mcmine.inference.logic.constraints import NoLayout
from mcmine.inference.methods.faults import explain
from mcmine.inference.methods.lists import numbered
from mcmine.inference.methods.tangled import Tangled
from mcmine.inference.posterior.base import Posterior
from mcmine.inference.posterior.budget import Budget
from mcmine.inference.posterior.drawn import Request, SampledPosterior
from mcmine.inference.posterior.outside import Outside, UnevenOutside
from mcmine.inference.posterior.run import EMPTY_RUN, Run
from mcmine.inference.priors.priors import Prior
from mcmine.inference.priors.weights import square_log_odds
from mcmine.inference.reduced import Reduced
from mcmine.inference.samplers.driver import run as driver
from mcmine.inference.samplers.driver.chains import WIDTH, Entry
from mcmine.inference.samplers.driver.pilot import Trial, pilot, tuned
from mcmine.inference.samplers.gibbs.kernel import gibbs
from mcmine.inference.samplers.model import Model
from mcmine.inference.samplers.rejection import rejection
from mcmine.inference.samplers.skeleton import Sampler
from mcmine.inference.samplers.smc import smc
from mcmine.inference.samplers.xla import matmul
from mcmine.inference.sweep.counter import components_in_order
from mcmine.support.errors import McmineError
from mcmine.support.notices import notify_once
from mcmine.support.plugins import options_of
from mcmine.support.seeds import checked_seed, generator
from mcmine.support.workspace import Workspace

# A frontier with a larger padded size keeps the device busy by itself, and is sampled alone.
_LARGEST_BATCHED = 320
# Blocks serve a small frontier, and a middling one if its sweep order keeps few clues half-filled.
_SMALL_FRONTIER = 71  # squares
_MIDDLING_FRONTIER = 319  # squares
_MOST_HALF_FILLED = 7  # clues
# With no limit given, windows stop after this many draws as soon as the answer is reliable.
_SETTLING_DRAWS = 14_000
_ROUGH_DRAWS = 16_384  # of a witness that only has to widen the errors of a run with doubts


class SamplingMethod:
    """A method that takes a `Budget`, a `start`, and the options of the function `build`."""

    def __init__(self, name: str, build: Callable[..., Sampler]) -> None:
        self.name, self._build = name, build
        self.options = dict.fromkeys([*Budget().options, "start", *options_of(build)])

    def __call__(self, position: Position, prior: Prior, seed: int, **options: Any) -> Posterior:
        return self.many([position], [prior], seed, **options)[0]

    def many(
        self,
        positions: Sequence[Position],
        priors: Sequence[Prior],
        seed: int,
        workspace: Workspace | None = None,
        *,
        start: ArrayLike | None = None,
        **options: Any,
    ) -> list[Posterior]:
        """Position i gets the answer that it would get alone, with the seed `seed` + i."""
        again, seed = functools.partial(self, **options), checked_seed(seed)
        budget = Budget(**{name: options.pop(name, None) for name in Budget().options})
        sampler, workspace = self.sampler(chains=budget.chains, **options), workspace or Workspace()
        if not sampler.trusted:
            sampler = _as_built_before(self._build, sampler)
        if start is not None:
            sampler = sampler._replace(trusted=False)
        is_own, count, jobs = self._build not in (gibbs, smc, rejection), len(positions), []
        for index, given in enumerate(zip(positions, priors, strict=True)):
            own_seed = seed + index
            request = Request(self.name, functools.partial(again, seed=own_seed), budget.samples)
            jobs.append(_Job(given, request, (index, count), own_seed, start, workspace))
        answers: dict[int, Posterior] = {}
        asks_for_blocks = not options.get("regrow", True) or options.get("block_size") is not None
        for job in jobs:
            share = budget.share((len(answers) + 1) / count)
            with job.explained():
                if job.reduced.prior.tilts:
                    from mcmine.inference.methods.under_tilt import posterior_under_tilt

                    how = job.request, sampler if is_own else None, share, job.start, job.rng
                    answers[job.number] = posterior_under_tilt(job.reduced, *how, options)
                elif not len(job.reduced.frontier):
                    answers[job.number] = job.by_logic()
                elif self._build is gibbs and not asks_for_blocks and job.needs_windows:
                    answers[job.number] = job.by_windows(share)
        for batch in _batches([job for job in jobs if job.number not in answers]):
            share = budget.share((len(answers) + len(batch)) / count)
            trials = zip(batch, pilot([(job.model, job.rng) for job in batch]), strict=True)
            entries = [job.entry(sampler, is_own, trial) for job, trial in trials]
            for job, run in zip(batch, driver.run_batch(sampler, entries, share), strict=True):
                answers[job.number] = job.concluded(run, sampler, share)
        return [answers[index] for index in range(count)]

    def sampler(self, *, chains: int | None = None, **options: Any) -> Sampler:
        chains = Budget(chains=chains).chains
        if chains is not None and "chains" in options_of(self._build):
            options["chains"] = chains
        sampler = self._build(**options)
        if not isinstance(sampler, Sampler):
            raise McmineError(f"{self.name} must return a Sampler, not {type(sampler).__name__}")
        return sampler._replace(chains=chains or sampler.chains, name=sampler.name or self.name)


def plugged_in(plugin: object, name: str) -> SamplingMethod:
    """The method of a user's `Sampler`, or of their function from options to one."""
    if isinstance(plugin, Sampler):
        return SamplingMethod(name, lambda: plugin)
    if not inspect.isfunction(plugin) and not isinstance(plugin, functools.partial):
        raise McmineError(f"{name} is neither a Sampler nor a function that returns one")
    return SamplingMethod(name, plugin)


by_gibbs = SamplingMethod("gibbs", gibbs)
by_either = SamplingMethod("auto", gibbs)  # under a tilt, where it may go on to `smc`
by_smc = SamplingMethod("smc", smc)
by_rejection = SamplingMethod("rejection", rejection)


class _Job:
    """One position of a list. `place` is its number and the length of the list.

    Attributes:
        start: [S] the layout that was given for it, if any.
    """

    def __init__(
        self,
        given: tuple[Position, Prior],
        request: Request,
        place: tuple[int, int],
        seed: int,
        start: Any,
        workspace: Workspace,
    ) -> None:
        self.request, self.number, self.rng = request, place[0], generator(seed)
        self._given, self._place, self._workspace = given, place, workspace
        with self.explained():
            self.reduced = Reduced(*given, workspace=workspace)
            start = _own_start(start, *place)
            self.start = None if start is None else self.reduced.checked_start(start)

    @functools.cached_property
    def outside(self) -> Outside:
        reduced = self.reduced
        odds = square_log_odds(reduced.prior, reduced.position.shape)
        if odds is not None and odds[reduced.outside].any():
            return UnevenOutside(reduced, odds)
        return Outside(reduced, reduced.outside)

    @functools.cached_property
    def model(self) -> Model:
        components = components_in_order(self.reduced, self._workspace)
        return Model.of(self.reduced, components, self.outside.log_weights())

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Have an error say which position it is about, and why no layout fits if none does."""
        with numbered(*self._place):
            try:
                yield
            except NoLayout as fault:
                raise explain(*self._given, fault.near) from None

    @property
    def needs_windows(self) -> bool:
        """Whether blocks would be too small, and a regrown stretch would never be accepted."""
        if not _SMALL_FRONTIER < (size := len(self.reduced.frontier)) <= _MIDDLING_FRONTIER:
            return size > _MIDDLING_FRONTIER
        members = self.model.members
        closed_before = np.searchsorted(np.sort(members.max(axis=1)), members[:, 0])
        return bool((np.arange(len(members)) + 1 - closed_before).max() > _MOST_HALF_FILLED)

    def by_logic(self) -> Posterior:
        run = EMPTY_RUN._replace(log_weight=(float(self.outside.log_weights()[0]), 0.0))
        return SampledPosterior(self.request, self.reduced, np.zeros(0, int), self.outside, run)

    def by_windows(self, budget: Budget) -> Posterior:
        budget.most_draws(len(self.reduced.frontier))  # refuses too many
        budget = replace(budget, settling_draws=_SETTLING_DRAWS)
        return Tangled(*self._given, self.request, budget).sampled(self.rng, self.start)

    def entry(self, sampler: Sampler, is_own: bool, trial: Trial) -> Entry:
        """Tune the model by its pilot run, and prepare the sampler for it."""
        with self.explained():
            model = self.model = tuned(self.model, trial, self.rng)
        if is_own and model.own_log_odds is not None:
            odds = model.padded(model.own_log_odds, dtype=np.float32)
            model = replace(model, remainder=jax.tree_util.Partial(matmul, odds))
        starts = model.examples if self.start is None else self.start[None, model.squares]
        return Entry(model, sampler.prepare(model), starts, self.rng)

    def concluded(self, run: Run, sampler: Sampler, budget: Budget) -> Posterior:
        """A run that is not `trusted` is held to one of `smc`, and a dry one is made again."""
        if driver.RAN_DRY in run.mishaps:
            notify_once(driver.RAN_DRY)
            if self.needs_windows:
                found = self.by_windows(budget)
            else:
                found = self.concluded(self._run(gibbs(), budget), gibbs(), budget)
            remarks = {"acceptance_rate": run.acceptance_rate, "fallback": "gibbs"}
            found.diagnostics = {**found.diagnostics, **remarks}
            return found
        if not (sampler.trusted or (run.doubts() and budget.is_late)):
            limits = Budget(samples=_ROUGH_DRAWS if run.doubts() else None)
            run = run.audited(self._run(smc(), limits), " of smc")
        return SampledPosterior(self.request, self.reduced, self.model.squares, self.outside, run)

    def _run(self, sampler: Sampler, budget: Budget) -> Run:
        return driver.run(sampler, Entry.of(sampler, self.model, self.rng), budget)


def _as_built_before(build: Callable[..., Sampler], sampler: Sampler) -> Sampler:
    """The equal sampler that `build` gave earlier, if any.

    A closure is a new function at each call, which JAX would compile again. Its pickle holds its
    code and all that it reads, so a changed option or global still compiles anew.
    """
    import cloudpickle

    try:
        return _samplers_of(build).setdefault(cloudpickle.dumps(sampler), sampler)
    except (TypeError, pickle.PicklingError):
        return sampler


@functools.lru_cache(maxsize=16)
def _samplers_of(build: Callable[..., Sampler]) -> dict[bytes, Sampler]:
    return {}


def _batches(jobs: list[_Job]) -> Iterator[list[_Job]]:
    """Jobs of one padded size. Like frontiers go together, since they take as many rounds."""
    by_size: dict[int, list[_Job]] = {}
    for job in sorted(jobs, key=lambda job: len(job.reduced.frontier)):
        by_size.setdefault(job.model.size, []).append(job)
    for size, alike in by_size.items():
        width = WIDTH if size <= _LARGEST_BATCHED else 1
        yield from (alike[first : first + width] for first in range(0, len(alike), width))


def _own_start(start: Any, index: int, listed: int) -> ArrayLike | None:
    """`start` is one layout for all positions, or a list with one for each."""
    is_list = isinstance(start, Sequence | np.ndarray) and len(start) and np.ndim(start[0]) == 2
    if is_list and len(start) != listed:
        raise McmineError(f"start needs one layout or a list of {listed}, not of {len(start)}")
    return start[index] if is_list else start
