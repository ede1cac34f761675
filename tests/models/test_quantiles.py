import numpy as np
import pytest

from pyrulefit._model.quantiles import row_quantiles


@pytest.mark.parametrize("n_draws", [10, 1000, 2001, 4000])
@pytest.mark.parametrize("tail", [0, 0.001, 0.025, 0.05, 0.25])
def test_quantiles_equal_numpys_with_ties_trends_and_heavy_tails(n_draws, tail):
    generator = np.random.default_rng(0)
    normal = generator.normal(size=(200, n_draws))
    spiked = normal * (generator.random(normal.shape) < 0.03)
    periodic = normal + 9 * (np.arange(n_draws) % 16 == 0)
    draws = np.vstack([normal**3, normal.round(), spiked, np.sort(normal), periodic, 0 * normal])
    expected = np.quantile(draws, [tail, 1 - tail], axis=1)
    np.testing.assert_allclose(row_quantiles(draws, [tail, 1 - tail]), expected, atol=1e-12)
