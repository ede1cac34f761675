"""The networks behind ``VAEAC`` and their training. Only this module imports torch."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._shapley.progress import progress

_BATCH_ROWS = 128
_LEAST_SD = 0.02
_VALIDATION_ROWS = 2000


class Shape(NamedTuple):
    """``n_levels`` is 0 for a numeric predictor."""

    n_levels: list[int]
    width: int
    depth: int
    n_latent: int


class _Block(nn.Module):
    """Hidden layers beside a linear map, which learns the linear part of a dependence quickly."""

    def __init__(self, n_inputs: int, n_outputs: int, shape: Shape) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for size in [n_inputs] + [shape.width] * (shape.depth - 1):
            layers += [nn.Linear(size, shape.width), nn.SiLU()]
        self.hidden = nn.Sequential(*layers, nn.Linear(shape.width, n_outputs))
        self.direct = nn.Linear(n_inputs, n_outputs, bias=False)
        nn.init.zeros_(self.direct.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.hidden(inputs) + self.direct(inputs)


class Network(nn.Module):
    """The full encoder sees a whole row; the masked encoder and the decoder only what is known.

    Rows are coded with the numeric predictors first, and then an indicator for each level.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._numeric = [j for j, n in enumerate(shape.n_levels) if not n]
        self._factors = {j: n for j, n in enumerate(shape.n_levels) if n}
        self._owner = self._numeric + [j for j, n in self._factors.items() for _ in range(n)]
        self._outputs = [len(self._numeric)] * 2 + list(self._factors.values())
        n_inputs = len(self._owner) + len(shape.n_levels)
        self.full_encoder = _Block(n_inputs, 2 * shape.n_latent, shape)
        self.masked_encoder = _Block(n_inputs, 2 * shape.n_latent, shape)
        self.decoder = _Block(n_inputs + shape.n_latent, sum(self._outputs), shape)

    def coded(self, x: Floats) -> Tensor:
        levels = [x[:, [j]] == np.arange(n) for j, n in self._factors.items()]
        return torch.tensor(np.hstack([x[:, self._numeric], *levels]), dtype=torch.float32)

    def _visible(self, rows: Tensor, known: Tensor) -> Tensor:
        return torch.cat([rows * known[:, self._owner], known], dim=1)

    def loss(self, rows: Tensor, known: Tensor) -> Tensor:
        """Minus the lower bound on the log-likelihood of the unknown predictors, per row."""
        visible, hidden = self._visible(rows, known), 1 - known
        mean, sd = _normal(*self.full_encoder(torch.cat([rows, known], dim=1)).chunk(2, dim=1))
        prior_mean, prior_sd = _normal(*self.masked_encoder(visible).chunk(2, dim=1))
        divergence = (prior_sd / sd).log() + (sd**2 + (mean - prior_mean) ** 2) / prior_sd**2 / 2
        latent = mean + sd * torch.randn_like(sd)
        outputs = self.decoder(torch.cat([visible, latent], dim=1)).split(self._outputs, dim=1)
        centre, spread = _normal(*outputs[:2])
        numbers, *levels = rows.split(self._outputs[1:], 1)
        misfit = ((numbers - centre) / spread) ** 2 / 2 + spread.log()
        total = (divergence - 0.5).sum() + (misfit * hidden[:, self._numeric]).sum()
        for j, logits, observed in zip(self._factors, outputs[2:], levels, strict=True):
            total = total - (logits.log_softmax(dim=1) * observed * hidden[:, [j]]).sum()
        return total / len(rows)

    @torch.no_grad()
    def draw(self, x: Floats, known: Mask, normals: Floats, shares: Floats) -> list[Floats]:
        """Each unknown predictor's draws (rows, draws), from the caller's random numbers.

        ``normals`` is (draws, latent dimensions), and ``shares`` (unknown predictors, draws).
        """
        visible = self._visible(self.coded(x), torch.tensor(known).float().expand(len(x), -1))
        mean, sd = _normal(*self.masked_encoder(visible)[:, None].chunk(2, dim=2))
        latent = mean + sd * torch.tensor(normals, dtype=torch.float32)
        inputs = torch.cat([visible[:, None].expand(-1, len(normals), -1), latent], dim=2)
        outputs = self.decoder(inputs).split(self._outputs, dim=2)
        centre, spread = (moment.numpy() for moment in _normal(*outputs[:2]))
        logits, drawn = dict(zip(self._factors, outputs[2:], strict=True)), []
        positions = {j: position for position, j in enumerate(self._numeric)}
        for j, share in zip(np.flatnonzero(~known).tolist(), shares, strict=True):
            if j in logits:
                below = logits[j].softmax(dim=2).cumsum(dim=2).numpy()[:, :, :-1]
                drawn.append((below < share[:, None]).sum(axis=2).astype(float))
            else:
                drawn.append(centre[:, :, positions[j]] + spread[:, :, positions[j]] * ndtri(share))
        return drawn


def _normal(mean: Tensor, raw_sd: Tensor) -> tuple[Tensor, Tensor]:
    return mean, functional.softplus(raw_sd) + _LEAST_SD


def trained(
    shape: Shape, x: Floats, owner: Ints, *, epochs: int, learning_rate: float, seed: int
) -> Network:
    """The network at its best epoch. ``owner`` has each predictor's player, hidden as one."""
    # The caller's own stream of random numbers is left as it was.
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        network = Network(shape)
        rows = network.coded(x)[torch.randperm(len(x))]
        held_out, training = rows[: len(x) // 4], rows[len(x) // 4 :]
        held_out = held_out.repeat(max(1, _VALIDATION_ROWS // len(held_out)), 1)
        held_out_known = _masks(len(held_out), owner)
        optimiser = torch.optim.Adam(network.parameters(), lr=learning_rate, foreach=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
        best, best_loss = None, np.inf
        for _ in progress(range(epochs), "epoch"):
            for batch in training[torch.randperm(len(training))].split(_BATCH_ROWS):
                optimiser.zero_grad()
                network.loss(batch, _masks(len(batch), owner)).backward()
                optimiser.step()
            schedule.step()
            with torch.no_grad():
                loss = network.loss(held_out, held_out_known).item()
            if loss < best_loss:
                best, best_loss = deepcopy(network.state_dict()), loss
    if best is None:
        raise FloatingPointError("Training the network diverged. Lower learning_rate.")
    network.load_state_dict(best)
    return network


def _masks(n_rows: int, owner: Ints) -> Tensor:
    """Coalitions of every size equally often, as Shapley's formula weighs them."""
    chosen = torch.rand(n_rows, int(owner.max()) + 1) < torch.rand(n_rows, 1)
    return chosen[:, torch.tensor(owner)].float()
