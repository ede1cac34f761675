"""The model file: a zip of ``model.json`` and ``.npy`` arrays. docs/file-format.md describes it.

Each field is written by name, so that a change to a class cannot change the format unnoticed.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from pyrulefit._data.atomic import atomic_path
from pyrulefit._data.schema import Column, Schema
from pyrulefit._families import FAMILIES
from pyrulefit._imputation.new_rows import GapFiller
from pyrulefit._model.check import Check
from pyrulefit._model.diagnostics import Diagnostics
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.noise import Noise
from pyrulefit._model.record import Assignment, FitRecord, PeopleRecord, StudyRecord
from pyrulefit._model.term_profile import TermProfile
from pyrulefit._rules.rule import Interval, Levels
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._storage import format_1, format_2
from pyrulefit._storage.integrity import check_model, finite_number, read_checked_array
from pyrulefit._storage.parameters import from_json, to_json
from pyrulefit._study.effects import Effects
from pyrulefit._terms.background import Background
from pyrulefit._terms.factors import Factor, Ramp
from pyrulefit._terms.term import Term
from pyrulefit._verdict.evidence import Evidence

FORMAT_VERSION = 3
_POSTERIOR_ARRAYS = ("coef", "intercept_draws", "coef_draws")
_PROFILE_ARRAYS = ("sd", "leader", "sign", "stability", "net")
_FILLER_ARRAYS = ("mean", "covariance", "shift", "pairs")
_EVIDENCE_ARRAYS = (
    *("predictors", "pairs", "pair_p_values"),
    *("trend_columns", "trend_estimates", "trend_covariances", "trend_freedom"),
)
_SUBGROUP_ARRAYS = ("subgroups", "subgroup_p_values", "difference_p_values")

# One wrong byte can make zipfile seek outside the file (OSError), or ask for a password or an
# unknown compression (RuntimeError).
_SIGNS_OF_DAMAGE = (
    *(BadZipFile, EOFError, OSError, RuntimeError, zlib.error),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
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
    with Path(path).expanduser().open("rb") as file, naming_damage(path):
        return _read_archive(ZipFile(file))


@contextmanager
def naming_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any failure to make a model of a file's content into one error that names the file."""
    try:
        yield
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
    text = archive.read("model.json")
    document = json.loads(text, parse_float=finite_number, parse_constant=finite_number)
    if document["format_version"] > FORMAT_VERSION:
        raise _NewerFormatError(document["format_version"])
    # Only a member that is read to its end has its checksum checked.
    arrays = {
        name.removesuffix(".npy"): read_checked_array(archive.read(name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    if document["format_version"] == 1:
        document = format_1.migrated(document, arrays)
    if document["format_version"] == 2:
        document, arrays = format_2.migrated(document, arrays)
    if document["format_version"] != FORMAT_VERSION:
        raise ValueError("its format is not known")
    params = {name: from_json(value) for name, value in document["params"].items()}
    fitted = _fitted(document, arrays)
    check_model(fitted)
    return params, fitted


def _document(params: dict[str, Any], fitted: Fitted) -> dict[str, Any]:
    ensemble, noise = fitted.ensemble, fitted.noise
    return {
        "format_version": FORMAT_VERSION,
        "params": {name: to_json(value) for name, value in params.items()},
        "record": asdict(fitted.record),
        "family": {"name": fitted.family.name, **asdict(fitted.family)},
        "columns": [asdict(column) for column in ensemble.schema.columns],
        "named": ensemble.schema.named,
        "missing": ensemble.missing,
        "unseen_levels": ensemble.unseen_levels,
        "terms": _terms_json(ensemble.terms),
        "sources": fitted.sources and [fitted.sources.get(term, -1) for term in ensemble.terms],
        "rule_sets": _rule_sets_json(ensemble),
        "other_outputs": [_rule_sets_json(other) for other in fitted.others],
        "changes": [_rule_sets_json(change) for change in fitted.changes],
        "noise": noise and {"terms": _terms_json(noise.terms), "intercept": noise.intercept},
        "has_evidence": ensemble.evidence is not None,
        "checks": fitted.checks and [check.to_json() for check in fitted.checks],
        "diagnosed": list(fitted.diagnostics.table.index),
        "traces": list(fitted.diagnostics.traces),
    }


def _terms_json(terms: Sequence[Term]) -> list[Any]:
    return [[term.kind, list(map(_factor_json, term.factors))] for term in terms]


def _rule_sets_json(ensemble: Ensemble) -> list[dict[str, Any]]:
    return [
        {
            "intercept": posterior.intercept,
            "n_chains": posterior.n_chains,
            "details": list(posterior.details),
            "auxiliary": list(posterior.auxiliary),
        }
        for posterior in (rule_set.posterior for rule_set in ensemble.rule_sets)
    ]


def _output_folder(output: int) -> str:
    return f"outputs/{output}/" if output else ""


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
        arrays |= {f"filler/{name}": getattr(ensemble.filler, name) for name in _FILLER_ARRAYS}
    if fitted.noise is not None:
        arrays |= {"noise/coef": fitted.noise.coef, "noise/errors": fitted.noise.errors}
    for output, of_output in enumerate(fitted.ensembles):
        arrays |= {
            _output_folder(output) + name: array for name, array in _output_arrays(of_output)
        }
    for number, change in enumerate(fitted.changes):
        arrays |= {f"changes/{number}/{name}": array for name, array in _output_arrays(change)}
    return arrays


def _output_arrays(ensemble: Ensemble) -> Iterator[tuple[str, np.ndarray]]:
    has_subgroups = ensemble.evidence is not None and len(ensemble.evidence.subgroups) > 0
    for name in _EVIDENCE_ARRAYS + _SUBGROUP_ARRAYS * has_subgroups if ensemble.evidence else ():
        yield f"evidence/{name}", getattr(ensemble.evidence, name)
    for number, rule_set in enumerate(ensemble.rule_sets):
        posterior = rule_set.posterior
        arrays = {name: getattr(posterior, name) for name in _POSTERIOR_ARRAYS}
        arrays |= {f"{name}_draws": draws for name, draws in posterior.auxiliary.items()}
        for name, array in {**arrays, "places": rule_set.places, **posterior.details}.items():
            yield f"rule_sets/{number}/{name}", array


def _fitted(document: dict[str, Any], arrays: Arrays) -> Fitted:
    columns = [Column(**{**c, "levels": tuple(c["levels"])}) for c in document["columns"]]
    schema, terms = Schema(tuple(columns), document["named"]), _terms(document["terms"])
    sizes = [0 if term.is_ramp else 2 ** len(term.factors) for term in terms]
    shares = np.split(arrays["background/shares"], np.cumsum(sizes, dtype=int))[:-1]
    filler = noise = None
    if document["missing"] == "impute":
        filler = GapFiller.plain(schema, arrays["filler/mean"], arrays["filler/covariance"])
        if "filler/shift" in arrays:
            filler = replace(filler, shift=arrays["filler/shift"], pairs=arrays["filler/pairs"])
    if entry := document["noise"]:
        coef, errors = arrays["noise/coef"], arrays["noise/errors"]
        noise = Noise(_terms(entry["terms"]), coef, entry["intercept"], errors)
    background = Background(arrays["background/means"], shares)
    ensembles = []
    for output, entries in enumerate([document["rule_sets"], *document["other_outputs"]]):
        folder, evidence = _output_folder(output), None
        rule_sets = [_rule_set(f"{folder}rule_sets/{k}", e, arrays) for k, e in enumerate(entries)]
        if document["has_evidence"]:
            has_subgroups = f"{folder}evidence/subgroups" in arrays
            names = _EVIDENCE_ARRAYS + _SUBGROUP_ARRAYS * has_subgroups
            evidence = Evidence(*(arrays[f"{folder}evidence/{name}"] for name in names))
        gaps = document["missing"], filler, document["unseen_levels"]
        ensembles.append(Ensemble(schema, terms, rule_sets, background, *gaps, evidence))
    changes = []
    for number, entries in enumerate(document.get("changes", ())):
        folder = f"changes/{number}/"
        rule_sets = [_rule_set(f"{folder}rule_sets/{k}", e, arrays) for k, e in enumerate(entries)]
        changes.append(replace(ensembles[0], rule_sets=rule_sets, evidence=None))
    table = pd.DataFrame(arrays["diagnostics/table"], document["diagnosed"], ["r_hat", "ess"])
    traces = dict(zip(document["traces"], arrays["diagnostics/traces"], strict=True))
    family: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in document["family"].items()
    }
    return Fitted(
        ensembles[0],
        TermProfile(**{name: arrays[f"profile/{name}"] for name in _PROFILE_ARRAYS}),
        Diagnostics(table, traces),
        _record(document["record"]),
        FAMILIES[family.pop("name")](**family),
        tuple(ensembles[1:]),
        noise,
        None if document["checks"] is None else tuple(map(Check.from_json, document["checks"])),
        dict(zip(terms, document["sources"], strict=True)) if document["sources"] else None,
        tuple(changes),
    )


def _record(entry: dict[str, Any]) -> FitRecord:
    study, effects = StudyRecord(**entry["study"]), Effects(**entry["effects"])
    if entry.get("assignment"):
        entry = entry | {"assignment": Assignment.from_json(entry["assignment"])}
    people = PeopleRecord(**entry["people"]) if entry.get("people") else None
    return replace(FitRecord(**entry), study=study, effects=effects, people=people)


def _terms(entries: list[Any]) -> list[Term]:
    return [Term(kind, tuple(_factor(kind, f) for f in factors)) for kind, factors in entries]


def _rule_set(folder: str, entry: dict[str, Any], arrays: Arrays) -> RuleSet:
    posterior = Posterior(
        intercept=entry["intercept"],
        auxiliary={name: arrays[f"{folder}/{name}_draws"] for name in entry["auxiliary"]},
        n_chains=entry["n_chains"],
        details={name: arrays[f"{folder}/{name}"] for name in entry["details"]},
        **{name: arrays[f"{folder}/{name}"] for name in _POSTERIOR_ARRAYS},
    )
    return RuleSet(arrays[f"{folder}/places"], posterior)


def _factor_json(factor: Factor) -> dict[str, Any]:
    """Defaults are left out, and with them the infinite bounds that JSON cannot hold."""
    defaults = factor._field_defaults
    fields = {k: v for k, v in factor._asdict().items() if k not in defaults or v != defaults[k]}
    return fields | {"form": factor.form} if isinstance(factor, Ramp) else fields


def _factor(kind: str, fields: dict[str, Any]) -> Factor:
    if "codes" in fields:
        return Levels(fields["column"], tuple(fields["codes"]))
    is_ramp = "form" in fields or kind in ("linear", "hinge")
    return Ramp(**fields) if is_ramp else Interval(**fields)
