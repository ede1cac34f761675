"""The Shapley values of one rule, for each pattern of a row against each of a background row.

Between them the two rows must meet every condition. The rule then fires exactly when all of U,
the conditions that only the row meets, are known, and none of W, those that only the background
row meets (Spadaccini, 2023, Theorem 3).

For any product of factors, a coalition is worth the product of the row's known factors times the
background's mean product of the others. The values are weighted sums of those worths.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import factorial

from pyrulefit._data.arrays import Floats, Ints


@cache
def teams(n_players: int, order: int) -> list[tuple[int, ...]]:
    """Single players for order 1; for order 2, single players and then pairs."""
    return [team for size in range(order) for team in combinations(range(n_players), size + 1)]


def team_values(row: Ints, background: Ints, n_players: int, team: tuple[int, ...]) -> Floats:
    """A player's Shapley value or a pair's interaction index; the patterns broadcast."""
    only_row, only_background = row & ~background, background & ~row
    members = sum(1 << player for player in team)
    counts = ((row | background) == 2**n_players - 1) & ((row ^ background) & members == members)
    others_u, others_w = (
        np.bitwise_count(pattern & ~members) for pattern in (only_row, only_background)
    )
    factorials = factorial(np.arange(n_players + 2))
    weight = factorials[others_u] * factorials[others_w] / factorials[others_u + others_w + 1]
    return np.where(np.bitwise_count(only_background & members) % 2, -weight, weight) * counts


@cache
def kernel(n_players: int, order: int) -> Floats:
    """One rule's values, of shape (background patterns, teams, row patterns).

    For order 2 a pair holds its whole interaction, and a single player what is left of its
    Shapley value after half of each of its pairs, so that the teams add up to the prediction.
    """
    every, all_teams = np.arange(2**n_players), teams(n_players, order)
    values = np.stack(
        [team_values(every[None, :], every[:, None], n_players, team) for team in all_teams], axis=1
    )
    for pair, team in enumerate(all_teams[n_players:], start=n_players):
        values[:, list(team)] -= values[:, [pair]] / 2
    return values


@cache
def coalition_weights(n_players: int, order: int) -> Floats:
    """Shape (teams, coalitions): the weight of each coalition's worth in the same values."""
    every, all_teams = np.arange(2**n_players), teams(n_players, order)
    factorials, weights = factorial(np.arange(n_players + 2)), []
    for team in all_teams:
        members = sum(1 << player for player in team)
        n_others, n_free = np.bitwise_count(every & ~members), n_players - len(team)
        size = factorials[n_others] * factorials[n_free - n_others] / factorials[n_free + 1]
        weights.append(np.where(np.bitwise_count(~every & members) % 2, -size, size))
    table = np.array(weights)
    for pair, team in enumerate(all_teams[n_players:], start=n_players):
        table[list(team)] -= table[pair] / 2
    return table
