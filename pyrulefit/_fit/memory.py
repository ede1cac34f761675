"""Refusing a fit that cannot be held in memory, before it is tried."""

from pathlib import Path

import psutil

from pyrulefit._data.errors import parameter
from pyrulefit._families.family import Feature
from pyrulefit._fit.recipe import Recipe
from pyrulefit._study.sample import Sample

_BYTES_PER_NUMBER = 8
# Python's matrix and R's, and the temporaries of one step.
_COPIES_OF_DESIGN = 5
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """What is free on the machine, or less under a container's or the shell's limit."""
    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        limits.append(int(text) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS"):
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            limits.append(cap - process.memory_info().vms)
    return min(limits)


def check_memory(sample: Sample, recipe: Recipe, n_parallel: int, free: int, n_terms: int) -> None:
    """Raise if a fit with ``n_terms`` terms in each rule set needs more than ``free`` bytes."""
    n_runs, _, n_draws = recipe.shrinkage._workload()
    n_at_once = min(n_parallel, n_runs * recipe.n_rule_sets)
    reads_rows = recipe.shrinkage._reads_rows(sample, n_terms)
    n_outputs = sample.family.n_outputs
    n_coefficients = n_terms * n_outputs
    held = n_terms * len(sample) if reads_rows else 0
    if not reads_rows or (n_draws and _needs_expansion(sample, n_terms)):
        held += n_coefficients**2
    needs = {
        "use fewer trees (n_trees), fewer predictors"
        + (", fewer classes or causes" if n_outputs > 1 else "")
        + " or a lower "
        + parameter("n_jobs")
        + ("; a Bayesian fit of a numeric outcome needs no design matrix" if not n_draws else ""): (
            held * _COPIES_OF_DESIGN * n_at_once
        ),
        "lower draws (and raise thin), chains or " + parameter("n_rule_sets"): (
            3 * n_coefficients * n_draws * n_runs * recipe.n_rule_sets
        ),
        "use fewer rows or predictors, or a lower " + parameter("n_jobs"): (
            3 * sample.x.size * min(n_parallel, recipe.n_rule_sets)
        ),
    }
    needed = _BYTES_PER_NUMBER * sum(needs.values())
    if needed > free:
        raise MemoryError(
            f"With {len(sample):,} rows and {n_terms:,} terms or more, this fit needs at least "
            f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. To need less, "
            + max(needs, key=needs.__getitem__)
            + "."
        )


def _needs_expansion(sample: Sample, n_terms: int) -> bool:
    """Whether the sampler needs the information matrix of all coefficients, beside the rows."""
    family = sample.family
    if family.supports(Feature.GAUSSIAN_NOISE) or sample.has_random_intercepts:
        return False
    is_plain = bool((sample.likelihood_weights == 1).all())
    return not (family.supports(Feature.AUGMENTATION) and is_plain and n_terms >= len(sample))
