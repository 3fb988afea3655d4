"""The Monte Carlo agent. `decision/rollout/` has its search."""

from collections.abc import Sequence
from typing import Any

from mcmine.agents.baselines import Baseline, Gen1
from mcmine.agents.deducer import Deducer
from mcmine.agents.registry import AgentSource, agent_name, make_agent
from mcmine.decision.quick import Policy
from mcmine.decision.rollout.search import Budget, Rollouts, promising_squares
from mcmine.game.moves import Move, move_at
from mcmine.game.view import View
from mcmine.inference.posterior.base import Posterior
from mcmine.support.checks import check_positive, check_whole
from mcmine.support.deadline import Deadline
from mcmine.support.errors import unknown_choice

QUICK_AGENTS = ("random", "safest", "myopic", "threshold", "gen1", "gen2", "gen3", "gen4", "gen5")
MOST_PLY = 32  # levels
MOST_SIMS = 1_000_000  # play-outs for each move
MOST_BRANCH = 1_000_000_000  # play-outs for all moves together
# In a duel the order of the safe squares matters too. It is searched once so few are covered.
_DUEL_END_GAME = 40


class Rollout(Deducer):
    """Plays each promising move out on fields drawn from the posterior, and takes the best mean.

    Args:
        ply: The levels searched before the quick agent takes over.
        sims: The most play-outs for each move.
        maxbranch: The most play-outs for all moves together.
        quick: The agent that finishes the games: a baseline or a generation of the ladder, by
            name or built with options of its own.
        time_limit: Seconds for a move, after which the best so far is played.
    """

    def __init__(
        self,
        *,
        ply: int = 1,
        sims: int = 500,
        maxbranch: int = 3000,
        quick: AgentSource = "threshold",
        time_limit: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.budget = Budget(
            check_whole("ply", ply, 1, MOST_PLY),
            check_whole("sims", sims, 1, MOST_SIMS),
            check_whole("maxbranch", maxbranch, 1, MOST_BRANCH),
        )
        self.policy = _policy_of(quick)
        self.time_limit = None if time_limit is None else check_positive("time_limit", time_limit)

    def act(self, view: View) -> Move | Sequence[Move]:
        self.deadline = Deadline(self.time_limit)
        if view.rival and view.rival.active and view.rules.reach is None:
            return self._against_rival(view)
        return super().act(view)

    def guess(self, view: View, posterior: Posterior) -> Move:
        search = Rollouts(
            self.policy, self.budget, self.posterior, self.seed, self.deadline, self.workspace
        )
        self.advice = search.advise(view, posterior)
        return self.advice.move

    def _against_rival(self, view: View) -> Move:
        self.advice, belief = None, self.posterior(view)
        if belief.safe.any() and view.position.covered.sum() > _DUEL_END_GAME:
            best = promising_squares(view, belief, self.workspace)[0]
            return move_at("open", best, view.position.cols)
        return self.guess(view, belief)


def _policy_of(quick: AgentSource) -> Policy:
    is_unknown = isinstance(quick, str) and quick not in QUICK_AGENTS
    if is_unknown or not isinstance(agent := make_agent(quick), Baseline | Gen1):
        raise unknown_choice("quick agent", agent_name(quick), QUICK_AGENTS)
    return agent.policy
