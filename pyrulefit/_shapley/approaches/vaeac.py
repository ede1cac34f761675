"""A variational autoencoder with arbitrary conditioning (Olsen, Glad, Jullum and Aas, 2022)."""

import numpy as np
from scipy.special import ndtri

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.messages import check_integer, check_number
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

_FEWEST_ROWS = 20


class VAEAC(Conditional):
    """Conditional values for numbers and factors, from one neural network for all coalitions.

    It needs torch (the extra ``vaeac``), and runs on the CPU. Numbers enter as normal scores,
    so their draws stay within the background's range. A quarter of the background is held out,
    and the epoch that fits it best is kept.

    Parameters
    ----------
    width : int, default=32
    depth : int, default=3
        The hidden layers of each encoder and of the decoder.
    n_latent : int, default=8
    epochs : int, default=100
    learning_rate : float, default=0.003
    n_samples : int, default=256
        Draws for each row and coalition, from 64 to 131,072, rounded up to a power of two.

    Examples
    --------
    >>> approach = VAEAC(epochs=200)
    """

    _name = "vaeac"
    _takes_factors = True

    def __init__(
        self,
        *,
        width: int = 32,
        depth: int = 3,
        n_latent: int = 8,
        epochs: int = 100,
        learning_rate: float = 0.003,
        n_samples: int = 256,
    ) -> None:
        self.width = width
        self.depth = depth
        self.n_latent = n_latent
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.n_samples = n_samples

    def _check(self) -> None:
        for name in ("width", "depth", "n_latent", "epochs"):
            check_integer(name, getattr(self, name), 1)
        check_number("learning_rate", self.learning_rate, 0, 1, ends="()")
        check_n_samples(self.n_samples)

    def _fit(self, setting: Setting) -> Sampler:
        require("torch", "vaeac")
        if len(setting.background) < _FEWEST_ROWS:
            raise ValueError(
                f"The approach 'vaeac' needs at least {_FEWEST_ROWS} background rows, and has "
                f"{len(setting.background)}. Pass the training rows."
            )
        return _NetworkSampler(setting, self)


class _NetworkSampler(Sampler):
    n_batches = N_BATCHES

    def __init__(self, setting: Setting, options: VAEAC) -> None:
        from pyrulefit._shapley.approaches.vaeac_network import Shape, trained

        self._setting, self._margins = setting, RankMargins(setting.background, setting.is_code)
        self._size, self._n_latent = batch_size(options.n_samples), options.n_latent
        n_levels = [len(column.levels) for column in setting.schema.columns]
        self._is_numeric = np.equal(n_levels, 0)
        self._network = trained(
            Shape(n_levels, options.width, options.depth, options.n_latent),
            self._scores(setting.background),
            setting.players.owner,
            epochs=options.epochs,
            learning_rate=options.learning_rate,
            seed=setting.seed,
        )
        widest = max(options.width, 2 * len(n_levels) + sum(n_levels))
        self.cells_per_row = self._size * N_BATCHES * widest

    def _scores(self, x: Floats) -> Floats:
        return np.where(self._is_numeric, self._margins.scores(x), x)

    def complete(self, known: Mask, rows: slice) -> Completion:
        unknown, x = np.flatnonzero(~known).tolist(), self._scores(self._setting.x[rows])
        shares = uniforms(len(unknown) + self._n_latent, self._size, self._setting.generator(known))
        of_predictors, latent = np.split(shares.reshape(len(shares), -1), [len(unknown)])
        drawn = self._network.draw(x, known, ndtri(latent).T, of_predictors)
        values = [
            self._margins.values(j, scores) if self._is_numeric[j] else scores
            for j, scores in zip(unknown, drawn, strict=True)
        ]
        return Draws(known, np.reshape(values, (len(unknown), len(x), *shares.shape[1:])))
