"""The samplers at default settings, against the exact answers of the reference cases."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import mcmine as mm
from mcmine.support.arrays import Floats
from tests.reference import position_cases

METHODS = ("gibbs", "smc", "rejection")
KINDS = ("play", "trap", "scattered")


class Result(NamedTuple):
    """`errors` and `stderr` are those of the case's uncertain squares."""

    kind: str
    largest_error: float
    errors: Floats
    stderr: Floats
    reliable: bool
    fell_back: bool


@functools.cache
def results(method: str, **options: object) -> list[Result]:
    found = []
    for case in position_cases(*KINDS):
        posterior = mm.posterior(case.position, case.prior, method, **options)
        truth = np.array(case.p_mine)
        errors, uncertain = np.abs(posterior.p_mine - truth), (truth > 0) & (truth < 1)
        verdicts = posterior.reliable, "fallback" in posterior.diagnostics
        by_square = errors[uncertain], posterior.stderr[uncertain]
        found.append(Result(case.kind, errors.max(), *by_square, *verdicts))
    return found


def largest_errors() -> Iterator[str]:
    """the largest error on any square. Target: 0.02 for gibbs, and for smc on play"""
    for method in METHODS:
        worst = {k: max(r.largest_error for r in results(method) if r.kind == k) for k in KINDS}
        line = ", ".join(f"{kind} {error:.4f}" for kind, error in worst.items())
        fallbacks = sum(result.fell_back for result in results(method))
        yield f"{method:9}  {line}" + bool(fallbacks) * f"; fell back on {fallbacks} cases"


def false_confidence() -> Iterator[str]:
    """answers off by more than 0.05 that claim to be reliable. Target: none"""
    starved = [("gibbs", {"samples": 256}), ("smc", {"samples": 512, "particles": 4})]
    textbook = ("gibbs", {"regrow": False, "samples": 16_384})
    for method, options in [*((method, {}) for method in METHODS), *starved, textbook]:
        found = results(method, **options)
        off = [result for result in found if result.largest_error > 0.05]
        yield (
            f"{method} {options or ''}: {len(off)} of {len(found)} off, "
            f"{sum(result.reliable for result in off)} of them reliable; "
            f"{sum(not result.reliable for result in found)} not reliable in all"
        )


def error_bars() -> Iterator[str]:
    """squares within 2 stderr of the truth (target: 90% or more), and within 1 (85% or less)"""
    for method in METHODS:
        errors = np.concatenate([result.errors for result in results(method)])
        stderr = np.concatenate([result.stderr for result in results(method)])
        # The truth is given to 12 digits.
        within_two, sampled = errors <= 2 * stderr + 1e-9, stderr > 0
        yield (
            f"{method:9}  within 2: {within_two.mean():.1%} of {len(errors):,} uncertain; "
            f"within 1: {(errors <= stderr)[sampled].mean():.1%} of {sampled.sum():,} sampled"
        )
