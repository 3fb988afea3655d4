"""All layouts that meet some clues, as an arithmetic circuit; and the passes over it.

The circuit depends on the clues alone. Any weights on the squares can then be sent through it, and
many sets of them at once, in *lanes*: those are the last axis, which vector instructions cover.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcmine.support.arrays import Bools, Floats, Ints
from mcmine.support.chance import uniform
from mcmine.support.compiled import inner, kernel

# Real or complex.
Weights = NDArray[Any]
NO_LEAF = -1
# A node whose weights leave this range is rescaled.
_SMALL = 1e-30
_LARGE = 1e30


class Circuit(NamedTuple):
    """A tree of nodes over N squares. Each has states, and each state is a sum over its edges.

    An edge is the product of a state of each child. The leaf of square i has the states 2i (safe)
    and 2i + 1 (mined). Children come before their parents, so the root is last.

    Attributes:
        is_possible: [N, 2] whether some layout has the square safe, and mined.
        is_outside: [N] the squares that touch no clue.
        parent: [2N - 1] of each node.
        first_state: [2N] where each node's states begin, and the last one's end.
        first_edge: [states + 1] the same, for each state's edges.
        left, right: [edges] the two states of each edge.
    """

    is_possible: Bools
    is_outside: Bools
    parent: Ints
    first_state: Ints
    first_edge: Ints
    left: Ints
    right: Ints

    @property
    def squares(self) -> int:
        return len(self.is_possible)

    @property
    def states(self) -> int:
        return len(self.first_edge) - 1

    @property
    def edges(self) -> int:
        return len(self.left)


class Weighed:
    """A circuit after the pass up from [N, 2, lanes] `leaves`, the weights of safe and mined.

    Attributes:
        total: [lanes] the weight of all layouts, over exp(`log_scale`).
    """

    def __init__(self, circuit: Circuit, leaves: Weights) -> None:
        self._circuit, self._leaves = circuit, leaves.reshape(-1, leaves.shape[2])
        self._up = np.empty((circuit.states, leaves.shape[2]), leaves.dtype)
        self._up[: len(self._leaves)] = self._leaves
        self._scales = np.empty(circuit.states)
        self.log_scale = _weigh_up(circuit, self._up, self._scales)
        self.total = np.ones(leaves.shape[2], leaves.dtype)
        if circuit.squares:
            self.total = self._up[circuit.first_state[-2] :].sum(axis=0)

    def shares(self) -> Weights:
        """[N, 2, lanes] the part of `total` in which each square is safe, and mined."""
        shares = self._down()[: len(self._leaves)] * self._leaves
        return shares.reshape(-1, 2, len(self.total))

    def totals_with(self, groups: Ints, factors: Weights) -> Weights:
        """[Q, lanes] `total` for each of [Q, G] groups of leaves, if their mines weighed otherwise.

        The mine of a group's leaf g is multiplied by `factors[g]`, of [G, lanes]. Groups may hold
        `NO_LEAF`. Each costs only the nodes between its leaves and their first common ancestor.
        """
        totals = np.zeros((len(groups), len(self.total)), self._up.dtype)
        nodes, arrays = np.empty(groups.shape[1], np.int64), (self._up, self._scales, self._down())
        _reweigh_groups(self._circuit, *arrays, self._leaves, groups, factors, nodes, totals)
        return totals

    def draw(self, count: int, stream: Ints) -> Bools:
        """[count, N] independent layouts, by real weights. The lanes take turns."""
        layouts = np.empty((count, self._circuit.squares), bool)
        if layouts.size:
            stack = np.empty(self._circuit.squares, np.int64)
            _draw_layouts(self._circuit, self._up, self._scales, stream, stack, layouts)
        return layouts

    def _down(self) -> Weights:
        down = np.zeros_like(self._up)
        if self._circuit.squares:
            down[self._circuit.first_state[-2] :] = 1
            _weigh_down(self._circuit, self._up, self._scales, down)
        return down


@kernel
def _weigh_up(circuit: Circuit, up: Weights, scales: Floats) -> float:
    """Fill [states, lanes] `up` from its leaves. Returns the log of all that was scaled away."""
    log_scale = 0.0
    for node in range(len(circuit.is_possible), len(circuit.parent)):
        first, end = circuit.first_state[node], circuit.first_state[node + 1]
        size = 0.0
        for state in range(first, end):
            _sum_edges(circuit, up, state)
            for weight in up[state]:
                size += abs(weight.real) + abs(weight.imag)
        scale = 1.0 if _SMALL < size < _LARGE or size < 1e-300 else 1 / size
        for state in range(first, end):
            scales[state] = scale
            _rescale(up[state], scale)
        if scale != 1:
            log_scale -= math.log(scale)
    return log_scale


@kernel
def _weigh_down(circuit: Circuit, up: Weights, scales: Floats, down: Weights) -> None:
    """Fill `down`, which is 0 but at the root, with the root's derivative by each state."""
    for state in range(len(down) - 1, 2 * len(circuit.is_possible) - 1, -1):
        onward, scale = down[state], scales[state]
        for edge in range(circuit.first_edge[state], circuit.first_edge[state + 1]):
            left, right = circuit.left[edge], circuit.right[edge]
            _add_product(down[left], onward, up[right], scale)
            _add_product(down[right], onward, up[left], scale)


@inner
def _draw_layout(
    circuit: Circuit, up: Floats, scales: Floats, lane: int, stream: Ints, stack: Ints, mines: Bools
) -> None:
    """Walk down from the root, choosing at each state an edge in proportion to its weight."""
    first_edge, lefts, rights = circuit.first_edge, circuit.left, circuit.right
    leaves = 2 * len(mines)
    stack[0], height = len(first_edge) - 2, 1
    if len(mines) == 1:
        stack[0] = uniform(stream) * (up[0, lane] + up[1, lane]) < up[1, lane]
    while height > 0:
        height -= 1
        state = stack[height]
        if state < leaves:
            mines[state >> 1] = state & 1
            continue
        chosen, end = first_edge[state], first_edge[state + 1]
        if end - chosen > 1:
            remaining = uniform(stream) * up[state, lane] / scales[state]
            for edge in range(chosen, end):
                weight = up[lefts[edge], lane] * up[rights[edge], lane]
                chosen = edge if weight > 0 else chosen
                remaining -= weight
                if remaining < 0:
                    break
        stack[height], stack[height + 1] = lefts[chosen], rights[chosen]
        height += 2


@kernel
def _draw_layouts(
    circuit: Circuit, up: Floats, scales: Floats, stream: Ints, stack: Ints, layouts: Bools
) -> None:
    for index in range(len(layouts)):
        _draw_layout(circuit, up, scales, index % up.shape[1], stream, stack, layouts[index])


@kernel
def _reweigh_groups(
    circuit: Circuit,
    up: Weights,
    scales: Floats,
    down: Weights,
    leaves: Weights,
    groups: Ints,
    factors: Weights,
    nodes: Ints,
    totals: Weights,
) -> None:
    for query in range(len(groups)):
        for is_restoring in (False, True):
            count = 0
            for place in range(groups.shape[1]):
                leaf = groups[query, place]
                if leaf != NO_LEAF:
                    for lane in range(up.shape[1]):
                        factor = 1 if is_restoring else factors[place, lane]
                        up[2 * leaf + 1, lane] = leaves[2 * leaf + 1, lane] * factor
                    nodes[count], count = leaf, count + 1
            top = _weigh_to_ancestor(circuit, up, scales, nodes, count)
            if not is_restoring:
                for state in range(circuit.first_state[top], circuit.first_state[top + 1]):
                    _add_product(totals[query], up[state], down[state], 1.0)


@inner
def _weigh_to_ancestor(
    circuit: Circuit, up: Weights, scales: Floats, nodes: Ints, count: int
) -> int:
    """Weigh anew all above the leaves `nodes[:count]`, up to the ancestor that it returns."""
    while True:
        lowest = 0
        for index in range(count):
            lowest = index if nodes[index] < nodes[lowest] else lowest
        node = nodes[lowest]
        if node >= len(circuit.is_possible):
            for state in range(circuit.first_state[node], circuit.first_state[node + 1]):
                _sum_edges(circuit, up, state)
                _rescale(up[state], scales[state])
        if count == 1:
            return node
        nodes[lowest] = circuit.parent[node]
        for index in range(count):
            if index != lowest and nodes[index] == nodes[lowest]:
                count -= 1
                nodes[lowest] = nodes[count]
                break


@inner
def _sum_edges(circuit: Circuit, up: Weights, state: int) -> None:
    total = up[state]
    for lane in range(len(total)):
        total[lane] = 0
    for edge in range(circuit.first_edge[state], circuit.first_edge[state + 1]):
        left, right = up[circuit.left[edge]], up[circuit.right[edge]]
        for lane in range(len(total)):
            total[lane] += left[lane] * right[lane]


@inner
def _add_product(total: Weights, first: Weights, second: Weights, scale: float) -> None:
    for lane in range(len(total)):
        total[lane] += first[lane] * second[lane] * scale


@inner
def _rescale(lanes: Weights, scale: float) -> None:
    if scale != 1:
        for lane in range(len(lanes)):
            lanes[lane] *= scale
