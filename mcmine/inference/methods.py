"""Inference methods by name."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from mcmine.game.position import Position
from mcmine.inference.base import Posterior
from mcmine.inference.exact.engine import DEFAULT_BUDGET
from mcmine.inference.exact.posterior import ExactPosterior
from mcmine.inference.priors import Prior
from mcmine.support.errors import McmineError, TooLarge, unknown_choice
from mcmine.support.plugins import is_plugin, load_plugin


def _auto(
    position: Position,
    prior: Prior,
    seed: int,
    *,
    budget: int = DEFAULT_BUDGET,
    samples: int | None = None,
    target_error: float | None = None,
    time_limit: float | None = None,
) -> Posterior:
    try:
        return ExactPosterior(position, prior, budget=budget)
    except TooLarge:
        from mcmine.inference.auto import hybrid_posterior

        return hybrid_posterior(
            position,
            prior,
            seed,
            budget=budget,
            samples=samples,
            target_error=target_error,
            time_limit=time_limit,
        )


def _exact(
    position: Position, prior: Prior, seed: int, *, budget: int = DEFAULT_BUDGET
) -> Posterior:
    return ExactPosterior(position, prior, budget=budget)


def _enumerate(position: Position, prior: Prior, seed: int) -> Posterior:
    from mcmine.inference.enumeration import ListedPosterior

    return ListedPosterior(position, prior)


# Each is called as (position, prior, seed, **options). A string is loaded only when it is wanted.
METHODS: dict[str, Callable[..., Posterior] | str] = {
    "auto": _auto,
    "exact": _exact,
    "enumerate": _enumerate,
    "rejection": "mcmine.inference.samplers.methods:by_rejection",
    "gibbs": "mcmine.inference.samplers.methods:by_gibbs",
    "smc": "mcmine.inference.samplers.methods:by_smc",
}


def posterior(
    position: Position, prior: Prior, method: str = "auto", *, seed: int = 0, **options: Any
) -> Posterior:
    """Each square's chance of a mine.

    Args:
        position: What is seen.
        prior: What is believed about the number of mines.
        method: `auto`, `exact`, `enumerate`, `rejection`, `gibbs`, `smc`, or a sampler of one's
            own as `module:name`.
        seed: Fixes a sampler's draws.
        options: The method's own, such as a budget.

    Raises:
        InconsistentPosition: No layout fits.
        TooLarge: The position is past the budget of `exact` or `enumerate`.
    """
    if not isinstance(position, Position):
        raise McmineError(f"{type(position).__name__} is no Position; see Position.from_text")
    if options:
        check_method(method, options)
    return _method(method)(position, prior, seed, **options)


def method_signature(method: str) -> inspect.Signature:
    """The parameters of a method. Its options are the keyword-only ones."""
    return inspect.signature(_method(method))


def check_method(method: str, options: dict[str, Any], others: Sequence[str] = ()) -> None:
    """Refuse an unknown method, or an option that it does not take.

    `others` are the caller's own options, one of which may have been meant.
    """
    valid = _option_names(method)
    for option in options:
        if valid is not None and option not in valid:
            what = "option" if others else f"option of {method}"
            raise unknown_choice(what, option, dict.fromkeys([*others, *valid]))


@functools.cache
def _method(name: str) -> Callable[..., Posterior]:
    if is_plugin(name):
        from mcmine.inference.samplers.methods import plugged_in

        return plugged_in(name)
    if name not in METHODS:
        raise unknown_choice("method", name, [*METHODS, "module:name"])
    method = METHODS[name]
    return load_plugin(method) if isinstance(method, str) else method


@functools.cache
def _option_names(name: str) -> list[str] | None:
    parameters = inspect.signature(_method(name)).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
