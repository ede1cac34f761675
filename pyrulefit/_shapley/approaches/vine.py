"""D-vine copulas (Aas, Nagler, Jullum and Løland, 2021), by conditional simulation.

A D-vine can be simulated given the predictors at the start of its order. So each coalition has its
own order, known predictors first, and the orders share the pair copulas that they have in common.
"""

from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.messages import check_choice
from pyrulefit._shapley.approaches.approach import (
    Conditional,
    Sampler,
    Setting,
    batch_size,
    check_n_samples,
    require,
)
from pyrulefit._shapley.approaches.completions import N_BATCHES, Completion, Draws
from pyrulefit._shapley.approaches.margins import RankMargins
from pyrulefit._shapley.approaches.sobol import uniforms

# Inverting Kendall's tau is quick, but makes pyvinecopulib skip its kernel estimate, "tll". That
# has so many degrees of freedom that BIC would drop moderate dependence for independence.
_PARAMETRIC = ("gaussian", "clayton", "gumbel", "frank"), "itau", "bic"
_KERNEL = ("tll",), "mle", "aic"
_FAMILIES: dict[str, list[tuple[tuple[str, ...], str, str]]] = {
    "all": [_PARAMETRIC, _KERNEL],
    "parametric": [_PARAMETRIC],
    "nonparametric": [_KERNEL],
}
_MOST_PREDICTORS = 30


class Vine(Conditional):
    """Conditional values for up to 30 numeric predictors with skewed or heavy-tailed dependence.

    It needs pyvinecopulib (the extra ``vine``).

    Parameters
    ----------
    families : {"all", "parametric", "nonparametric"}, default="all"
        The pair copulas to choose from, besides independence. The parametric ones are the
        Gaussian, Clayton, Gumbel and Frank copulas with their rotations, and are quicker to fit.
        The nonparametric one is a kernel estimate on the normal scale.
    n_samples : int, default=256
        Draws for each row and coalition, from 64 to 131,072, rounded up to a power of two.

    Examples
    --------
    >>> approach = Vine(families="nonparametric")
    """

    _name = "vine"

    def __init__(self, *, families: str = "all", n_samples: int = 256) -> None:
        self.families = families
        self.n_samples = n_samples

    def _check(self) -> None:
        check_choice("families", self.families, _FAMILIES)
        check_n_samples(self.n_samples)

    def _fit(self, setting: Setting) -> Sampler:
        require("pyvinecopulib", "vine")
        if len(setting.schema) > _MOST_PREDICTORS:
            raise ValueError(
                f"The approach 'vine' takes at most {_MOST_PREDICTORS} predictors, and there are "
                f'{len(setting.schema):,}. Use "copula".'
            )
        return _VineSampler(setting, self.families, self.n_samples)


class _VineSampler(Sampler):
    """Along an order, ``behind[i]`` is the i-th predictor's CDF given all that follow it so far."""

    n_batches = N_BATCHES

    def __init__(self, setting: Setting, families: str, n_samples: int) -> None:
        self._setting = setting
        self._families = _FAMILIES[families]
        self._size = batch_size(n_samples)
        self._margins = RankMargins(setting.background, setting.is_code)
        self._shares = self._margins.shares(setting.x)
        # Ties are broken at random, as a copula has none.
        jitter = np.random.default_rng(setting.seed).random(setting.background.shape)
        ranks = np.lexsort((jitter, setting.background), axis=0).argsort(axis=0)
        self._training = (ranks + 1) / (len(ranks) + 1)
        self._order = _dependent_neighbours(self._training)
        self._copulas: dict[tuple[int, ...], Any] = {}
        self.cells_per_row = 2 * self._size * N_BATCHES * len(setting.schema)

    def complete(self, known: Mask, rows: slice) -> Completion:
        given, wanted = (self._order[side[self._order]].tolist() for side in (known, ~known))
        order = (*given, *wanted)
        if order not in self._copulas:
            self._walk(order, self._training)
        noise = uniforms(len(wanted), self._size, self._setting.generator(known))
        behind = [cdf.repeat(noise[0].size) for cdf in self._walk(tuple(given), self._shares[rows])]
        values, n_rows = {}, len(self._shares[rows])
        for column, column_noise in zip(wanted, noise, strict=True):
            share, end = np.tile(column_noise.ravel(), n_rows), len(behind) + 1
            for position, other in enumerate(behind):
                if (copula := self._copulas[order[position:end]]) is not None:
                    share = copula.hinv1(_pair(other, share))
                    if end < len(order):
                        behind[position] = copula.hfunc2(_pair(other, share))
            behind.append(share)
            values[column] = self._margins.quantiles(column, share).reshape(
                n_rows, *column_noise.shape
            )
        return Draws(known, np.array([values[column] for column in sorted(values)]))

    def _walk(self, order: tuple[int, ...], shares: Floats) -> list[Floats]:
        """``behind`` for observed rows. Pair copulas that are still lacking are fitted to them."""
        behind: list[Floats] = []
        for end, column in enumerate(order, start=1):
            share = shares[:, column]
            for position in reversed(range(len(behind))):
                pair, stretch = _pair(behind[position], share), order[position:end]
                if stretch not in self._copulas:
                    self._copulas[stretch] = self._fitted(pair)
                if (copula := self._copulas[stretch]) is not None:
                    behind[position], share = copula.hfunc2(pair), copula.hfunc1(pair)
            behind.append(shares[:, column])
        return behind

    def _fitted(self, pair: Floats) -> Any:
        """The pair copula with the best BIC, or None for independence."""
        import pyvinecopulib as pv

        candidates = []
        for names, method, criterion in self._families:
            controls = pv.FitControlsBicop(
                family_set=[getattr(pv.BicopFamily, name) for name in ("indep", *names)],
                parametric_method=method,
                nonparametric_method="quadratic",
                selection_criterion=criterion,
            )
            candidates.append(pv.Bicop.from_data(pair, controls=controls))
        copula = min(candidates, key=lambda candidate: candidate.bic(pair))
        return None if copula.family == pv.BicopFamily.indep else copula


def _pair(first: Floats, second: Floats) -> Floats:
    return np.array([first, second]).T


def _dependent_neighbours(shares: Floats) -> Ints:
    """An order in which strongly dependent predictors stand side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if shares.shape[1] < 3:
        return np.arange(shares.shape[1])
    distance = 1 - np.abs(np.corrcoef(shares.T))[np.triu_indices(shares.shape[1], 1)]
    return leaves_list(linkage(distance.clip(0), "average", optimal_ordering=True))
