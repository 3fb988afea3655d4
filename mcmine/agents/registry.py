"""Agents by name."""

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
    valid = agent_options(name)
    for option in options:
        if valid is not None and option not in valid:
            raise unknown_choice(f"option of {name}", option, valid)
    try:
        return _agent_class(name)(**options)
    except TypeError as error:
        raise McmineError(f"cannot build the agent {name}: {error}") from error


def agent_options(name: str) -> list[str] | None:
    """The names of an agent's options, or None if it takes any."""
    parameters = inspect.signature(_agent_class(name)).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters]


def options_taken(name: str, offered: dict[str, Any]) -> dict[str, Any]:
    """Those of the `offered` options that an agent, or a base that it hands on to, names."""
    named: set[str] = set()
    for base in _agent_class(name).__mro__:
        parameters = inspect.signature(base).parameters
        named |= parameters.keys()
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            break
    return {option: value for option, value in offered.items() if option in named}


def _agent_class(name: str) -> type[Agent]:
    if not is_plugin(name) and name not in AGENTS:
        raise unknown_choice("agent", name, [*AGENTS, "module:Class"])
    found = load_plugin(AGENTS.get(name, name))
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise McmineError(f"{name} is not a subclass of mcmine.Agent")
    return found
