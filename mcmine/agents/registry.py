"""Agents by name."""

import functools
import inspect
from typing import Any

from mcmine.agents.protocol import Agent
from mcmine.support.errors import McmineError, unknown_choice
from mcmine.support.plugins import is_plugin, load_plugin

AGENTS = {
    "mcmine": "mcmine.agents.reasoner:Mcmine",
    "strong": "mcmine.agents.reasoner:Strong",
    "random": "mcmine.agents.baselines:Random",
    "safest": "mcmine.agents.baselines:Safest",
    "myopic": "mcmine.agents.baselines:Myopic",
    "threshold": "mcmine.agents.baselines:Threshold",
    "gen1": "mcmine.agents.ladder:Gen1",
    "gen2": "mcmine.agents.ladder:Gen2",
    "gen3": "mcmine.agents.ladder:Gen3",
    "gen4": "mcmine.agents.ladder:Gen4",
    "gen5": "mcmine.agents.ladder:Gen5",
    "rollout": "mcmine.agents.rollout:Rollout",
}


def make_agent(name: str = "mcmine", **options: Any) -> Agent:
    """Build a built-in agent, or a user's own named as `module:Class`."""
    kind = agent_class(name)
    if not _takes_any_option(kind):
        for option in options:
            if option not in named_options(kind):
                raise unknown_choice(f"option of {name}", option, named_options(kind))
    try:
        return kind(**options)
    except TypeError as error:
        raise McmineError(f"cannot build the agent {name}: {error}") from error


def agent_class(name: str) -> type[Agent]:
    """The class that a name stands for. A name that is no agent's is refused."""
    if not is_plugin(name) and name not in AGENTS:
        raise unknown_choice("agent", name, [*AGENTS, "module:Class"])
    found = load_plugin(AGENTS.get(name, name))
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise McmineError(f"{name} is not a subclass of mcmine.Agent")
    return found


def options_taken(name: str, offered: dict[str, Any]) -> dict[str, Any]:
    """Those of the `offered` options that an agent names."""
    named = named_options(agent_class(name))
    return {option: value for option, value in offered.items() if option in named}


@functools.cache
def named_options(kind: type) -> tuple[str, ...]:
    """The options of an agent's constructor, and of the bases to which it hands on the rest."""
    named: list[str] = []
    for base in kind.__mro__:
        parameters = inspect.signature(base).parameters.values()
        named += [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        if not _takes_any_option(base):
            break
    return tuple(dict.fromkeys(named))


def _takes_any_option(kind: type) -> bool:
    parameters = inspect.signature(kind).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in parameters)
