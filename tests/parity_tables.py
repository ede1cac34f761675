"""A small table of each kind on which our trees could part from pre's. The outcome is ``y``."""

import numpy as np
import pandas as pd

from pyrulefit._rules.rule import Interval
from pyrulefit._rules.text import parse_rule


def _numeric(generator, n):
    X = pd.DataFrame(generator.random((n, 5)), columns=list("abcde"))
    return X, 4 * np.sin(3 * X["a"] * X["b"]) + 2 * X["c"]


def _tied(generator, n):
    columns = {
        "age": generator.integers(20, 80, n),
        "visits": generator.poisson(1.5, n),
        "treated": generator.integers(2, size=n),
        "dose": generator.choice([0, 0.25, 0.5, 2.5], n),
        "constant": 1,
    }
    X = pd.DataFrame(columns)
    return X, 0.04 * X["age"] + X["visits"] * X["treated"] + (X["dose"] > 0)


def _repeated(generator, n):
    X, signal = _tied(generator, n)
    return X.assign(age_again=X["age"]), signal


def _factor(generator, n):
    """Some levels are so rare that many nodes lack them. (pre fails if a subsample lacks one.)"""
    shares = np.array([30, 20, 15, 15, 8, 6, 6]) / 100
    columns = {
        "site": generator.choice(list("ABCDEFG"), n, p=shares),
        "arm": generator.choice(["control", "high", "low"], n),
        "sex": generator.choice(["female", "male"], n),
    }
    X = pd.DataFrame(columns)
    site = X["site"].map(dict(zip("ABCDEFG", [0, 2, -1, 1, 3, -2, 0.5], strict=True)))
    return X, site + 2 * ((X["arm"] == "high") & (X["sex"] == "male"))


def _sparse(generator, n):
    """A node's rows often lack a level that other rows, which reach it later, have."""
    site, age = generator.integers(12, size=n), generator.integers(20, 80, n)
    X = pd.DataFrame({"site": [f"site {code:02}" for code in site], "age": age})
    return X, 3 * generator.normal(size=12)[site] * np.sign(age - 40) + 0.3 * age


def _ordered(generator, n):
    levels = {"stage": ["I", "II", "III", "IV"], "pain": ["none", "mild", "bad", "severe", "worst"]}
    codes = {name: generator.integers(len(own), size=n) for name, own in levels.items()}
    columns = {
        name: pd.Categorical.from_codes(codes[name], own, ordered=True)
        for name, own in levels.items()
    }
    return pd.DataFrame(columns), codes["stage"] + 2.0 * (codes["pain"] > 2)


def _mixed(generator, n):
    tables, signals = zip(*(make(generator, n) for make in (_tied, _factor, _ordered)), strict=True)
    X = pd.concat(tables, axis=1).assign(marker=generator.normal(size=n))
    X["smoker"] = generator.random(n) < 0.3
    return X, sum(signals) + X["marker"] + 2 * X["smoker"]


_MAKERS = {
    "numeric": _numeric,
    "tied": _tied,
    "repeated": _repeated,
    "factor": _factor,
    "sparse": _sparse,
    "ordered": _ordered,
    "mixed": _mixed,
    "binary": _mixed,
}
KINDS = tuple(_MAKERS)


def parity_table(kind, n_rows=300, seed=0):
    generator = np.random.default_rng(seed)
    X, signal = _MAKERS[kind](generator, n_rows)
    y = signal + generator.normal(size=n_rows)
    return X.assign(y=np.where(y > np.quantile(y, 0.6), "yes", "no") if kind == "binary" else y)


def at_15_digits(rule):
    def rounded(condition):
        lower, upper = (float(f"{bound:.15g}") for bound in (condition.lower, condition.upper))
        return condition._replace(lower=lower, upper=upper)

    return {rounded(c) if isinstance(c, Interval) else c for c in rule}


def simplified(texts, schema):
    return [at_15_digits(parse_rule(text, schema)) for text in texts]
