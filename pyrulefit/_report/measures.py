"""How a report names, rounds and interprets each measure of performance."""

from collections.abc import Callable
from typing import NamedTuple

from pyrulefit._report.words import joined, share


class Skill(NamedTuple):
    """How a score is read: ``meaning`` if it is clearly above that of a ``trivial`` model."""

    trivial: str
    trivial_score: float
    meaning: Callable[[float], str]


class MeasureWords(NamedTuple):
    """``title`` heads a table's rows, and ``phrase`` stands in a sentence.

    Scores are rounded to three digits of ``size``, or of their own if they have the outcome's
    units. The first of a family's measures needs ``skill``. ``method`` names the source of the
    standard error and the key of its reference.
    """

    title: str
    phrase: str
    higher_is_better: bool = False
    size: float | None = 0.5
    skill: Skill | None = None
    method: tuple[str, str] | None = None


MEASURE_WORDS = {
    "r2": MeasureWords(
        "R²",
        "R²",
        higher_is_better=True,
        skill=Skill("predicting the mean", 0, lambda r2: f"explains {share(r2)} of the variance"),
    ),
    "rmse": MeasureWords("RMSE", "root mean squared error (RMSE)", size=None),
    "auc": MeasureWords(
        "AUC",
        "AUC",
        higher_is_better=True,
        skill=Skill(
            "chance", 0.5, "ranks a row with the event above one without in {:.0%} of pairs".format
        ),
        method=("DeLong's method", "delong"),
    ),
    "log_loss": MeasureWords("Log loss", "log loss"),
    "brier": MeasureWords("Brier score", "Brier score", size=0.05),
    "r2_of_log": MeasureWords(
        "R² of the logarithm",
        "R² of the logarithm",
        higher_is_better=True,
        skill=Skill(
            "predicting the mean",
            0,
            lambda r2: f"explains {share(r2)} of the variance of the logarithm",
        ),
    ),
    "rmse_of_log": MeasureWords(
        "RMSE of the logarithm", "root mean squared error (RMSE) of the logarithm", size=None
    ),
    "deviance_explained": MeasureWords(
        "Deviance explained",
        "share of the Poisson deviance explained",
        higher_is_better=True,
        skill=Skill("a constant rate", 0, lambda value: f"explains {share(value)} of the deviance"),
    ),
    "ordinal_concordance": MeasureWords(
        "Concordance",
        "concordance",
        higher_is_better=True,
        skill=Skill(
            "chance", 0.5, "orders {:.0%} of the pairs of rows in different classes rightly".format
        ),
    ),
    "mean_auc": MeasureWords(
        "Mean AUC",
        "mean AUC of each class against the rest",
        higher_is_better=True,
        skill=Skill(
            "chance", 0.5, "ranks a row of a class above one of another in {:.0%} of pairs".format
        ),
    ),
    "concordance": MeasureWords(
        "Concordance",
        "concordance (Harrell's C)",
        higher_is_better=True,
        skill=Skill(
            "chance", 0.5, "gives the earlier event the higher hazard in {:.0%} of pairs".format
        ),
    ),
    "matched_concordance": MeasureWords(
        "Concordance within sets",
        "concordance within sets",
        higher_is_better=True,
        skill=Skill("chance", 0.5, "ranks a case above {:.0%} of its own controls".format),
    ),
    "conditional_log_loss": MeasureWords("Conditional log loss", "conditional log loss"),
    "auc_at_horizon": MeasureWords("AUC at the horizon", "AUC", higher_is_better=True),
    "brier_at_horizon": MeasureWords("Brier score at the horizon", "Brier score", size=0.05),
}


def directions(measures: tuple[str, ...]) -> str:
    """A sentence such as "A higher AUC is better, and so is a lower log loss"."""
    every = [MEASURE_WORDS[name] for name in measures]
    higher = [words.phrase for words in every if words.higher_is_better]
    lower = [words.phrase for words in every if not words.higher_is_better]
    if not (higher and lower):
        return f"A {'higher' if higher else 'lower'} {joined(higher + lower)} is better."
    verb = "is" if len(lower) == 1 else "are"
    return f"A higher {joined(higher)} is better, and so {verb} a lower {joined(lower)}."
