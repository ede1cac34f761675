"""The sampler's routes to a posterior, and the choice among them.

- "gibbs": the likelihood is Gaussian, and is the problem itself.
- "augmentation": latent weights, drawn in each sweep, make it Gaussian.
- "metropolis": its quadratic expansion proposes, and the exact likelihood accepts.
- "expansion": the expansion stands in for it, so that a sweep does not depend on the number of
  rows. Only the default recipe takes this route, and only where a check finds it accurate.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._families.expansion import in_one_chunk
from pyrulefit._families.family import Feature, Point
from pyrulefit._shrinkage.chains import Chains, Draws
from pyrulefit._shrinkage.problem import Problem, Quadratic
from pyrulefit._shrinkage.shrinkage import Run, derived_seed
from pyrulefit._shrinkage.tuning import SAMPLING


class Sampler(NamedTuple):
    """``length`` has the ``warmup``, ``draws`` and ``thin`` of each of ``n_chains`` chains."""

    problem: Problem
    prior: dict[str, Any]
    sigma_prior: Floats
    length: dict[str, int]
    n_chains: int
    run: Run
    pairs: Ints

    def sample(self) -> Chains:
        if (earlier := self.run.earlier) is not None:
            return self._continued(earlier)
        sample = self.problem.sample
        if sample.family.supports(Feature.GAUSSIAN_NOISE):
            return Chains(self._chains("gibbs"), "gibbs")
        if self._suits_augmentation():
            return Chains(self._chains("augmentation"), "augmentation")
        centre, quadratic, is_settled = self._find_centre()
        is_large = len(sample) > SAMPLING.most_rows_always_exact
        if is_large and self.run.is_pilot:
            return Chains(self._chains("expansion", quadratic), "expansion", centre)
        if is_large and is_settled and self.run.may_approximate:
            quiet = self._replace(run=replace(self.run, progress=None))
            draws = quiet._chains("expansion", quadratic)
            if self._is_accurate(quadratic, np.hstack([chain["beta"] for chain in draws]).T):
                self.run.advance(self.n_chains * (self.length["warmup"] + self.length["draws"]))
                return Chains(draws, "expansion", centre)
        return Chains(self._chains("metropolis", quadratic), "metropolis", centre)

    def _continued(self, earlier: Chains) -> Chains:
        """The chains at twice their length. A short warm-up tunes their steps again.

        Metropolis steps have then proved slow, so augmentation takes over if it can.
        """
        is_affordable = len(self.problem.sample) <= SAMPLING.most_rows_always_exact
        if earlier.route == "metropolis" and self._can_augment and is_affordable:
            earlier = replace(earlier, route="augmentation", centre=None)
        factor = 2**earlier.doublings
        length = {"thin": factor * self.length["thin"], "warmup": self.length["warmup"] // factor}
        run = replace(self.run, seed=derived_seed(self.run.seed, 1, factor))
        quadratic = None if earlier.centre is None else self.problem.quadratic(earlier.centre)
        longer = self._replace(length=self.length | length, run=run)
        return earlier.followed_by(longer._chains(earlier.route, quadratic, earlier.last_states))

    @property
    def _can_augment(self) -> bool:
        sample = self.problem.sample
        is_plain = bool(np.all(sample.likelihood_weights == 1))
        return sample.family.supports(Feature.AUGMENTATION) and is_plain

    def _suits_augmentation(self) -> bool:
        """Whether to sample by data augmentation.

        That needs no Gram matrix and no centre, which a small or wide sample defines poorly.
        """
        sample = self.problem.sample
        if sample.has_random_intercepts:
            return True
        is_small = sample.family.n_informative(sample.y) < SAMPLING.least_events_to_expand
        is_wide = self.problem.width > len(sample)
        return self._can_augment and (is_small or is_wide)

    def _chains(
        self, route: str, quadratic: Quadratic | None = None, starts: Sequence[Draws] = ()
    ) -> list[Draws]:
        control = {
            **self.length,
            "n_leading": SAMPLING.leading_terms + int(np.sum(self.prior["group"] == 0)),
            "swapping_strength": SAMPLING.swapping_strength,
            "pairs": self.pairs.T,
        }
        problem, likelihood = self._arguments(route, quadratic)
        arguments = {"problem": problem, "likelihood": likelihood, "prior": self.prior}
        return self.run.chains(self.n_chains, starts, **arguments, control=control)

    def _arguments(
        self, route: str, quadratic: Quadratic | None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The Gaussian problem and the likelihood, as the compiled sampler takes them."""
        problem, family = self.problem, self.problem.sample.family
        if route == "augmentation":
            return problem.augmented()
        if quadratic is None:
            return problem.least_squares(), {
                "name": family.likelihood,
                "sigma_prior": self.sigma_prior,
            }
        expanded = {
            "gram": quadratic.gram.T,
            "products": quadratic.products,
            "squares": 0.0,
            "n": 0,
        }
        if route == "expansion":
            return expanded, {"name": family.likelihood}
        sizes = {"n_columns": problem.width, "n_own": len(family.own_prior_sd)}
        return expanded, problem.outcome() | {"x": problem.single_precision()} | sizes

    def _find_centre(self) -> tuple[Point, Quadratic, bool]:
        """The point of expansion, the quadratic there, and whether Newton's steps settled.

        Each step goes to the posterior mean under the last expansion.
        """
        sample, centre = self.problem.sample, self.problem.sample.centre
        settled = SAMPLING.settled_step if self.prior["group"].any() else SAMPLING.exact_step
        quadratic = self.problem.quadratic(centre)
        for _ in range(SAMPLING.most_newton_steps):
            mean, sd = self._moments(quadratic)
            goal, own_sd = self.problem.point(mean), sd[self.problem.n_terms :]
            is_own_settled = (np.abs(goal.own - centre.own) <= 3 * own_sd).all()
            step, centre = goal.eta - centre.eta, self._towards(centre, goal)
            quadratic = self.problem.quadratic(centre)
            squared = np.average(step**2, weights=sample.expand(centre).information + 1e-300)
            if squared < settled**2 and _is_near(step) and is_own_settled:
                return centre, quadratic, True
        return centre, quadratic, False

    def _moments(self, quadratic: Quadratic) -> tuple[Floats, Floats]:
        """Posterior means and SDs: exact if nothing is penalized, or else from a short chain."""
        if not self.prior["group"].any():
            covariance = np.linalg.inv(quadratic.gram + np.diag(self.prior["slab"]))
            return covariance @ quadratic.products, np.sqrt(np.abs(covariance.diagonal()))
        short = self._replace(
            length=dict(SAMPLING.newton_chain),
            n_chains=1,
            run=replace(self.run, progress=None),
        )
        (draws,) = short._chains("expansion", quadratic)
        return draws["beta"].mean(axis=1), draws["beta"].std(axis=1)

    def _towards(self, start: Point, goal: Point) -> Point:
        """A Newton step, halved while it overshoots, as it can by far with rare events."""
        expand = self.problem.sample.expand
        expansion, step, own_step = expand(start), goal.eta - start.eta, goal.own - start.own
        # The rows' own information would overstate the curvature of a partial likelihood.
        gradient, information = expansion.derivatives(in_one_chunk(step.T))
        direction = np.r_[np.eye(len(step)).ravel(), own_step]
        slope, curvature = gradient @ direction, direction @ information @ direction
        for length in 0.5 ** np.arange(30):
            point = Point(start.eta + length * step, start.own + length * own_step)
            # The prior may pull the other way, so the likelihood need not rise. It must not
            # fall far short of what its expansion promised.
            least = expansion.log_likelihood + length * slope - length**2 * curvature - 1
            with np.errstate(all="ignore"):
                if expand(point).log_likelihood >= least:
                    return point
        return start

    def _is_accurate(self, quadratic: Quadratic, draws: Floats) -> bool:
        """Whether the expansion is close to the exact likelihood at some of the draws.

        To first order, no posterior mean is off by more of its SD than the SD of their log ratio.
        A rare exposure hardly shows in that, but its rows have a very uncertain linear predictor.
        """
        draws = draws[:: max(1, len(draws) // SAMPLING.draws_checked)]
        eta, expand = self.problem.linear_predictors(draws), self.problem.sample.expand
        with np.errstate(all="ignore"):
            exact = [
                expand(Point(eta[..., k], draw[self.problem.n_terms :])).log_likelihood
                for k, draw in enumerate(draws)
            ]
            error = np.std(exact - quadratic(draws))
        return bool(error <= SAMPLING.most_log_ratio_sd) and _is_near(eta.std(axis=2))


def _is_near(distances: Floats) -> bool:
    """Whether nearly every row lies within the reach of an expansion."""
    n_far = np.count_nonzero((np.abs(distances) > SAMPLING.reach_of_expansion).any(axis=0))
    return bool(n_far <= SAMPLING.most_rows_out_of_reach)
