"""Exact marginal Shapley values of every term, by one table look-up per row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Protocol

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._rules.rule import patterns
from pyrulefit._terms.background import Background
from pyrulefit._terms.games import kernel, teams
from pyrulefit._terms.term import Term, term_values


class TermWeights(Protocol):
    """Shapley values per unit of each coefficient: the link from draws to intervals."""

    n_rows: int
    n_players: int
    cells_per_row: int
    """Roughly how many numbers ``for_rows`` holds for each row, to size chunks."""

    def for_rows(self, rows: slice) -> Iterator[tuple[int, Ints, Floats]]:
        """For each player with any: the player, its terms, and weights of shape (terms, rows)."""


class MarginalWeights:
    """Each term's marginal Shapley values per unit of its coefficient.

    ``players`` maps each predictor to its player, so that several can form a group. With
    ``order=2`` the players that come out are ``self.teams``: every single player's main effect,
    then each pair that shares a rule.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        background: Background,
        x: Floats,
        players: Sequence[int] | None = None,
        order: int = 1,
    ) -> None:
        self._terms, self._means, self._x = terms, background.means, x
        players = range(x.shape[1]) if players is None else players
        self._ramps: dict[tuple[int, ...], list[int]] = defaultdict(list)
        self._tables: dict[tuple[int, ...], list[tuple[int, Floats]]] = defaultdict(list)
        alike: dict[tuple[int, ...], list[tuple[int, list[int]]]] = defaultdict(list)
        for position, term in enumerate(terms):
            owners = [players[condition.column] for condition in term.conditions]
            if term.is_ramp:
                self._ramps[owners[0],].append(position)
            else:
                members = list(dict.fromkeys(owners))
                alike[tuple(map(members.index, owners))].append((position, members))
        for owners_within, rules in alike.items():
            shares = np.array([background.shares[position] for position, _ in rules])
            for team, tables in _look_up_tables(owners_within, shares, order):
                for (position, members), table in zip(rules, tables, strict=True):
                    self._tables[tuple(sorted([members[k] for k in team]))].append(
                        (position, table)
                    )
        singles = [(player,) for player in range(max(players) + 1)]
        self.teams = singles + sorted(team for team in self._tables if len(team) > 1)
        self.n_rows, self.n_players = len(x), len(self.teams)
        self.cells_per_row = max(map(len, self._tables.values()), default=1)

    def on_rows(self, rows: Ints) -> "MarginalWeights":
        fewer = copy(self)
        fewer._x, fewer.n_rows = self._x[rows], len(rows)
        return fewer

    def for_rows(self, rows: slice) -> Iterator[tuple[int, Ints, Floats]]:
        x = np.asfortranarray(self._x[rows])
        bits = patterns([() if term.is_ramp else term.conditions for term in self._terms], x)
        for player, team in enumerate(self.teams):
            ramps, tables = self._ramps.get(team, []), self._tables.get(team, [])
            if not ramps and not tables:
                continue
            weights = np.empty((len(ramps) + len(tables), len(x)))
            values = term_values([self._terms[position] for position in ramps], x)
            weights[: len(ramps)] = values - self._means[ramps, None]
            for row, (position, table) in zip(weights[len(ramps) :], tables, strict=True):
                table.take(bits[position], None, row, "clip")
            yield player, np.array(ramps + [position for position, _ in tables]), weights


def _look_up_tables(
    owners: tuple[int, ...], shares: Floats, order: int
) -> Iterator[tuple[tuple[int, ...], Floats]]:
    """For each team, the value of each rule at each pattern of its conditions.

    ``shares`` has a row for each rule. ``owners`` numbers the player of each of their conditions.
    """
    n_members = max(owners) + 1
    merged: Ints | slice = slice(None)
    if n_members < len(owners):
        # A group meets its part of the rule only if it meets all its conditions.
        every = np.arange(shares.shape[1])
        masks = [
            sum(1 << k for k, owner in enumerate(owners) if owner == m) for m in range(n_members)
        ]
        merged = np.sum([(every & mask == mask) << k for k, mask in enumerate(masks)], axis=0)
        shares = shares @ np.eye(2**n_members)[merged]
    for position, team in enumerate(teams(n_members, order)):
        yield team, (shares @ kernel(n_members, order)[:, position])[:, merged]
