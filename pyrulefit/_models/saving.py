"""The model file: a zip of ``model.json`` and ``.npy`` arrays. docs/file-format.md describes it.

Each field is written by name, so that a change to a class cannot change the format unnoticed.
"""

import json
import math
import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.imputation import GapFiller
from pyrulefit._data.schema import Column, Schema
from pyrulefit._families import Binomial, Gaussian
from pyrulefit._models.diagnostics import Diagnostics
from pyrulefit._models.ensemble import Ensemble, RuleSet
from pyrulefit._models.fitted import FitRecord, Fitted
from pyrulefit._models.integrity import check_ensemble, read_checked_array
from pyrulefit._models.merging import TermProfile
from pyrulefit._models.migration import methods_from_text
from pyrulefit._models.parameters import from_json, to_json
from pyrulefit._rules.rule import Condition, Interval, Levels
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._terms.background import Background
from pyrulefit._terms.term import Term

FORMAT_VERSION = 1
_POSTERIOR_ARRAYS = ("coef", "intercept_draws", "coef_draws")
_PROFILE_ARRAYS = ("sd", "leader", "sign", "stability")

# One wrong byte can make zipfile seek outside the file (OSError), or ask for a password or an
# unknown compression (RuntimeError).
_SIGNS_OF_DAMAGE = (
    *(BadZipFile, EOFError, OSError, RuntimeError, zlib.error),
    *(AttributeError, LookupError, TypeError, ValueError),
)

Arrays = Mapping[str, np.ndarray]


class _NewerFormatError(Exception):
    pass


def write_model(path: str | os.PathLike[str], params: dict[str, Any], fitted: Fitted) -> None:
    document = json.dumps(_document(params, fitted), allow_nan=False, default=_refuse_value)
    with atomic_path(path) as temporary, ZipFile(temporary, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models give equal files.
        archive.writestr(ZipInfo("model.json"), document, ZIP_DEFLATED)
        for name, array in _arrays(fitted).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _refuse_value(value: Any) -> NoReturn:
    raise ValueError(
        f"A model file holds only text, numbers and booleans, not {value!r}. Convert the class "
        "labels or the co-data, as with .astype(str), and fit again."
    )


def read_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Fitted]:
    with Path(path).expanduser().open("rb") as file:
        try:
            return _read_archive(ZipFile(file))
        except _NewerFormatError as newer:
            raise ValueError(
                f"{path} has model format {newer}, and this pyrulefit reads up to "
                f"{FORMAT_VERSION}. Upgrade pyrulefit to open it."
            ) from None
        except _SIGNS_OF_DAMAGE as error:
            raise ValueError(
                f"{path} is not a pyrulefit model, or is cut short or damaged ({error}). "
                "Copy it again, or fit and save the model anew."
            ) from None


def _read_archive(archive: ZipFile) -> tuple[dict[str, Any], Fitted]:
    document = json.loads(archive.read("model.json"))
    if document["format_version"] > FORMAT_VERSION:
        raise _NewerFormatError(document["format_version"])
    # Only a member that is read to its end has its checksum checked.
    arrays = {
        name.removesuffix(".npy"): read_checked_array(archive.read(name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    params = {name: from_json(value) for name, value in document["params"].items()}
    fitted = _fitted(document, arrays)
    _check_sizes(fitted)
    check_ensemble(fitted.ensemble)
    return params, fitted


def _check_sizes(fitted: Fitted) -> None:
    ensemble, n_terms = fitted.ensemble, len(fitted.ensemble.terms)
    by_term = [ensemble.background.means, *(getattr(fitted.profile, k) for k in _PROFILE_ARRAYS)]
    agree = [array.shape == (n_terms,) for array in by_term]
    agree += [0 <= column < len(ensemble.schema) for t in ensemble.terms for column in t.columns]
    for rule_set in ensemble.rule_sets:
        places, posterior = rule_set.places, rule_set.posterior
        agree += [
            posterior.coef.shape == places.shape,
            posterior.coef_draws.shape == (len(posterior.intercept_draws), len(places)),
            ((places >= 0) & (places < n_terms)).all(),
        ]
    if not (ensemble.rule_sets and all(agree)):
        raise ValueError("its parts do not belong together")


def _document(params: dict[str, Any], fitted: Fitted) -> dict[str, Any]:
    ensemble = fitted.ensemble
    posteriors = [rule_set.posterior for rule_set in ensemble.rule_sets]
    return {
        "format_version": FORMAT_VERSION,
        "params": {name: to_json(value) for name, value in params.items()},
        "record": asdict(fitted.record) | asdict(fitted.family),
        "columns": [asdict(column) for column in ensemble.schema.columns],
        "named": ensemble.schema.named,
        "missing": ensemble.missing,
        "unseen_levels": ensemble.unseen_levels,
        "terms": [[t.kind, list(map(_condition_json, t.conditions))] for t in ensemble.terms],
        "rule_sets": [
            {"intercept": p.intercept, "n_chains": p.n_chains, "details": list(p.details)}
            for p in posteriors
        ],
        "diagnosed": list(fitted.diagnostics.table.index),
        "traces": list(fitted.diagnostics.traces),
    }


def _arrays(fitted: Fitted) -> Arrays:
    ensemble = fitted.ensemble
    arrays = {
        "background/means": ensemble.background.means,
        "background/shares": np.concatenate([[], *ensemble.background.shares]),
        "diagnostics/table": fitted.diagnostics.table.to_numpy(dtype=float),
        "diagnostics/traces": np.array(list(fitted.diagnostics.traces.values())),
        **{f"profile/{name}": getattr(fitted.profile, name) for name in _PROFILE_ARRAYS},
    }
    if ensemble.filler is not None:
        arrays["filler/mean"] = ensemble.filler.mean
        arrays["filler/covariance"] = ensemble.filler.covariance
    for number, rule_set in enumerate(ensemble.rule_sets):
        own = {name: getattr(rule_set.posterior, name) for name in _POSTERIOR_ARRAYS}
        own["sigma_draws"] = rule_set.posterior.auxiliary.get("sigma", np.empty(0))
        own |= {"places": rule_set.places, **rule_set.posterior.details}
        arrays |= {f"rule_sets/{number}/{name}": array for name, array in own.items()}
    return arrays


def _fitted(document: dict[str, Any], arrays: Arrays) -> Fitted:
    columns = [Column(**{**c, "levels": tuple(c["levels"])}) for c in document["columns"]]
    schema = Schema(tuple(columns), document["named"])
    terms = [Term(kind, tuple(map(_condition, parts))) for kind, parts in document["terms"]]
    ends = np.cumsum(
        [0 if term.is_ramp else 2 ** len(term.conditions) for term in terms], dtype=int
    )
    shares = np.split(arrays["background/shares"], ends)[:-1]
    rule_sets = [_rule_set(k, entry, arrays) for k, entry in enumerate(document["rule_sets"])]
    filler = None
    if document["missing"] == "impute":
        filler = GapFiller(schema, arrays["filler/mean"], arrays["filler/covariance"])
    background = Background(arrays["background/means"], shares)
    table = pd.DataFrame(arrays["diagnostics/table"], document["diagnosed"], ["r_hat", "ess"])
    missing, unseen_levels = document["missing"], document.get("unseen_levels", "raise")
    record = dict(document["record"])
    classes, event = tuple(record.pop("classes")), record.pop("event")
    record.setdefault("methods", methods_from_text(record["rules"], record["shrinkage"], classes))
    return Fitted(
        Ensemble(schema, terms, rule_sets, background, missing, filler, unseen_levels),
        TermProfile(**{name: arrays[f"profile/{name}"] for name in _PROFILE_ARRAYS}),
        Diagnostics(
            table, dict(zip(document["traces"], arrays["diagnostics/traces"], strict=True))
        ),
        FitRecord(**record),
        Binomial(classes, event) if classes else Gaussian(),
    )


def _rule_set(number: int, entry: dict[str, Any], arrays: Arrays) -> RuleSet:
    folder = f"rule_sets/{number}"
    posterior = Posterior(
        intercept=entry["intercept"],
        auxiliary={"sigma": sigma} if len(sigma := arrays[f"{folder}/sigma_draws"]) else {},
        n_chains=entry["n_chains"],
        details={name: arrays[f"{folder}/{name}"] for name in entry["details"]},
        **{name: arrays[f"{folder}/{name}"] for name in _POSTERIOR_ARRAYS},
    )
    return RuleSet(arrays[f"{folder}/places"], posterior)


def _condition_json(condition: Condition) -> dict[str, Any]:
    """Defaults are left out, and with them the infinite bounds that JSON cannot hold."""
    if isinstance(condition, Levels):
        return condition._asdict()
    return {
        name: value
        for name, value in condition._asdict().items()
        if value is not False and math.isfinite(value)
    }


def _condition(fields: dict[str, Any]) -> Condition:
    if "codes" in fields:
        return Levels(fields["column"], tuple(fields["codes"]))
    return Interval(**fields)
