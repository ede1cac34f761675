"""Exact marginal Shapley values of every term: for a 0/1 term, one table look-up per row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache
from typing import Protocol

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._rules.rule import patterns
from pyrulefit._terms.background import Background
from pyrulefit._terms.factors import FactorCache
from pyrulefit._terms.games import coalition_weights, kernel, teams
from pyrulefit._terms.term import Term, term_values

_ROUNDING = 1e-13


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
        self._products: dict[tuple[int, ...], list[tuple[int, Floats]]] = defaultdict(list)
        for position, term in enumerate(terms):
            owners = [players[column] for column in term.columns]
            members = list(dict.fromkeys(owners))
            within = tuple(map(members.index, owners))
            if term.is_ramp:
                self._ramps[owners[0],].append(position)
            elif term.is_indicator:
                alike[within].append((position, members))
            else:
                by_subset = _subset_weights(within, order) * background.shares[position][::-1]
                for team, row in zip(teams(len(members), order), by_subset, strict=True):
                    self._products[tuple(sorted(members[k] for k in team))].append((position, row))
        for owners_within, rules in alike.items():
            shares = np.array([background.shares[position] for position, _ in rules])
            for team, tables in _look_up_tables(owners_within, shares, order):
                for (position, members), table in zip(rules, tables, strict=True):
                    self._tables[tuple(sorted([members[k] for k in team]))].append(
                        (position, table)
                    )
        singles = [(player,) for player in range(max(players) + 1)]
        sizes = Counter({team: len(tables) for team, tables in self._tables.items()})
        sizes.update({team: len(rows) for team, rows in self._products.items()})
        self.teams = singles + sorted(team for team in sizes if len(team) > 1)
        self.n_rows, self.n_players = len(x), len(self.teams)
        self.cells_per_row = max(sizes.values(), default=1)

    def on_rows(self, rows: Ints) -> "MarginalWeights":
        fewer = copy(self)
        fewer._x, fewer.n_rows = self._x[rows], len(rows)
        return fewer

    def for_rows(self, rows: slice) -> Iterator[tuple[int, Ints, Floats]]:
        x = np.asfortranarray(self._x[rows])
        bits = patterns([t.nearest_rule if t.is_indicator else () for t in self._terms], x)
        factors = FactorCache(x)
        for player, team in enumerate(self.teams):
            ramps = self._ramps.get(team, [])
            tables, products = self._tables.get(team, []), self._products.get(team, [])
            if not (positions := ramps + [position for position, _ in tables + products]):
                continue
            weights = np.empty((len(positions), len(x)))
            of_ramps, of_rules, of_products = np.split(
                weights, [len(ramps), len(ramps) + len(tables)]
            )
            term_values([self._terms[position] for position in ramps], x, out=of_ramps)
            of_ramps -= self._means[ramps, None]
            for row, (position, table) in zip(of_rules, tables, strict=True):
                table.take(bits[position], None, row, "clip")
            for row, (position, by_subset) in zip(of_products, products, strict=True):
                subsets = factors.subset_products(self._terms[position].factors)
                np.matmul(by_subset, subsets, out=row)
                # Rounding must not give a player with no effect an interval that excludes zero.
                if np.abs(row).max() <= _ROUNDING * np.abs(by_subset) @ np.abs(subsets[:, 0]):
                    row[:] = 0
            yield player, np.array(positions), weights


@cache
def _subset_weights(owners: tuple[int, ...], order: int) -> Floats:
    """Shape (teams, subsets of factors). A subset that splits a group has the weight 0."""
    n_members = max(owners) + 1
    coalitions = np.arange(2**n_members)
    subsets = sum((coalitions >> owner & 1) << k for k, owner in enumerate(owners))
    weights = np.zeros((len(teams(n_members, order)), 2 ** len(owners)))
    weights[:, subsets] = coalition_weights(n_members, order)
    return weights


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
