"""The judgement of many results together, and the text that reports them."""

import re
from collections import defaultdict
from dataclasses import fields

import pandas as pd
from scipy import stats

from benchmarks.audit.checks import planned
from benchmarks.audit.means import TOLERANCE
from benchmarks.audit.result import Result
from benchmarks.studies.spec import Spec

STATED_RATE = 0.05
# The chance that a run of a faultless product fails either test of many studies together.
_FALSE_ALARM_RATE = 0.02
_FEW_CLUSTERS = 12
_SLOW = 10


def script(seed: int) -> str:
    """Python that repeats a study's check, from the root of the repository."""
    spec, check = planned(seed)
    given = [own.name for own in fields(spec) if getattr(spec, own.name) != own.default]
    arguments = ", ".join(f"{name}={getattr(spec, name)!r}" for name in given)
    return (
        "from benchmarks.audit.checks import Spec, audit, simulate\n"
        f"spec = Spec({arguments})\n"
        "study = simulate(spec)  # Its X, y, design and model.\n"
        "model = study.fit(spec.seed)\n"
        f"print(audit(spec, {check!r}))"
    )


def _groups(spec: Spec) -> list[str]:
    groups = ["all", spec.family, spec.design, *spec.features]
    if spec.has("clusters"):
        groups.append(f"effects={spec.effects}")
    if 0 < spec.n_clusters <= _FEW_CLUSTERS:
        groups.append("few clusters")
    return groups if spec.table == "cohort" else [*groups, "public table"]


def false_finding_rates(results: list[Result]) -> pd.DataFrame:
    """A one-sided binomial test of each rate in each group, with Bonferroni's correction."""
    rows = [
        (test, group, result.seed, erred)
        for result in results
        for test, erred in result.false_findings.items()
        for group in _groups(planned(result.seed)[0])
    ]
    table = pd.DataFrame(rows, columns=["test", "group", "seed", "erred"]).astype({"erred": bool})
    rates = table.groupby(["test", "group"])["erred"].agg(errors="sum", studies="size", rate="mean")
    rates["p"] = stats.binom.sf(rates["errors"] - 1, rates["studies"], STATED_RATE)
    # Half of the false alarms go to the overall rates, which have the most power.
    is_overall = pd.Series(rates.index.get_level_values("group") == "all", rates.index)
    n_tests = is_overall.groupby(is_overall).transform("size")
    rates["fails"] = rates["p"] < _FALSE_ALARM_RATE / 2 / n_tests
    rates["seeds"] = table[table["erred"]].groupby(["test", "group"])["seed"].agg(list)
    return rates.sort_values("p")


def mean_distances(results: list[Result]) -> pd.DataFrame:
    """Chance gaps cancel over studies, so a group's mean distance gets no further allowance."""
    rows = [
        (group, result.measures["mean_distance"])
        for result in results
        if "mean_distance" in result.measures
        for group in _groups(planned(result.seed)[0])
    ]
    distances = pd.DataFrame(rows, columns=["group", "distance"]).astype({"distance": float})
    table = distances.groupby("group")["distance"].agg(["mean", "sem", "size"])
    p = stats.t.sf((table["mean"].abs() - TOLERANCE) / table["sem"], table["size"] - 1)
    table["fails"] = p < _FALSE_ALARM_RATE / max(1, len(table))
    return table.sort_values("mean", key=abs, ascending=False)


def _sampling(results: list[Result]) -> str:
    """How many default fits mixed, and their times over the median plain fit's of their size."""
    rows = []
    for result in (own for own in results if "has_mixed" in own.measures):
        spec, _ = planned(result.seed)
        is_plain = (spec.family, spec.design, spec.exposure) == ("gaussian", "independent", None)
        rows.append({"seed": spec.seed, "size": spec.n_rows, "plain": is_plain, **result.measures})
    if not rows:
        return "SAMPLING: there was no default fit."
    fits = pd.DataFrame(rows).set_index("seed")
    seconds = fits["seconds_per_output"]
    ratios = seconds / seconds.where(fits["plain"]).groupby(fits["size"]).transform("median")
    return (
        f"SAMPLING: {fits['has_mixed'].mean():.1%} of {len(fits)} default fits mixed; not those of "
        f"seeds {fits.index[fits['has_mixed'] == 0].tolist()}. For each class or cause, a fit took "
        f"a median of {ratios.median():.1f} times the plain Gaussian one, and "
        f"{(ratios > _SLOW).sum()} took over {_SLOW} times: {ratios.nlargest(5).round().to_dict()}."
    )


def has_failed(results: list[Result]) -> bool:
    tables = false_finding_rates(results), mean_distances(results)
    return any(own.failures for own in results) or any(own["fails"].any() for own in tables)


def summary(results: list[Result], n_scripts: int | None = None) -> str:
    """``n_scripts`` limits the failures of each kind that are shown in full."""
    seconds, n_failed = sum(r.seconds for r in results), sum(bool(r.failures) for r in results)
    rates, shown = false_finding_rates(results), {"float_format": "{:.3f}".format}
    is_shown = (rates["p"] < 0.05) | (rates.index.get_level_values("group") == "all")
    rates = rates[is_shown].assign(
        seeds=lambda table: table["seeds"].str[:8] if table["errors"].any() else ""
    )
    parts = [
        *_failures(results, n_scripts),
        *_refusals(results),
        f"FALSE FINDINGS, overall and wherever p < 0.05\n{rates.to_string(**shown)}",
        "MEAN PREDICTIONS, the groups that are most standard errors from the observed mean\n"
        + mean_distances(results).head(5).to_string(**shown),
        _sampling(results),
        f"{len(results):,} studies in {seconds:,.0f} CPU seconds. {n_failed} failed a check, and "
        f"{sum(bool(r.refusals) for r in results)} had a refusal.",
    ]
    return "\n\n".join(parts)


def _failures(results: list[Result], n_scripts: int | None) -> list[str]:
    by_kind, parts = defaultdict(list), []
    for result in results:
        for kind in result.failures:
            by_kind[kind].append(result)
    for kind, failed in sorted(by_kind.items()):
        parts.append(f"FAILED, {kind}: seeds {[result.seed for result in failed]}")
        for result in failed[:n_scripts]:
            details = "".join(
                f"# {line}\n" for own in result.failures[kind] for line in own.splitlines()
            )
            parts.append(details + script(result.seed))
    return parts


def _refusals(results: list[Result]) -> list[str]:
    by_message = defaultdict(list)
    for result in results:
        for message in result.refusals:
            by_message[re.sub(r"\d[\d.,]*", "#", message)].append(result.seed)
    return [f"REFUSED, seeds {seeds}: {message}" for message, seeds in sorted(by_message.items())]
