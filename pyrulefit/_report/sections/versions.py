"""What it takes to get the same numbers again."""

import platform
from contextlib import suppress
from importlib.metadata import version

import r_bridge
from pyrulefit._data.messages import count
from pyrulefit._report.analysis import Analysis
from pyrulefit._report.content import Facts, Section
from pyrulefit._report.sections.sources import ROUTES

_R_PACKAGES = {"glmnet": ["glmnet"]}
_PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "matplotlib")


def section(analysis: Analysis) -> Section:
    record, n_terms = analysis.record, count(len(analysis.model.terms_), "term")
    software = [f"pyrulefit {version('pyrulefit')}", f"Python {platform.python_version()}"]
    software += [*_r_versions(analysis), *(f"{name} {version(name)}" for name in _PACKAGES)]
    facts = {
        "Seed": str(record.seed),
        "Rules": _rules_text(analysis),
        "Shrinkage": _shrinkage_text(analysis),
        "Rule sets": f"{record.n_rule_sets}, with {n_terms} in all",
        "Fitted by": f"pyrulefit {record.version}",
        "Report written with": ", ".join(software),
    }
    return Section("versions", "Versions and seed", [Facts(facts)])


def _rules_text(analysis: Analysis) -> str:
    """The rule sources and their settings, with "auto" under that name."""
    record = analysis.record
    sources = zip(record.methods["rule_sources"], record.rules, strict=True)
    names = (source if source == "auto" else text for source, text in sources)
    settings = f"n_knots={record.n_knots}, winsorize={record.winsorize:g}"
    return f"{'; '.join(names) or 'none'}, with {settings}"


def _shrinkage_text(analysis: Analysis) -> str:
    if analysis.model.shrinkage != "auto":
        return analysis.record.shrinkage
    prior, route = analysis.record.methods["prior"], ROUTES[analysis.record.methods["route"]][0]
    return f"auto: a {prior}, with {analysis.fitted.ensemble.n_draws:,} draws by {route}"


def _r_versions(analysis: Analysis) -> list[str]:
    """The versions of R and of the packages used, or none where there is no R."""
    packages = _R_PACKAGES.get(analysis.record.methods["route"], [])
    found = []
    with suppress(r_bridge.RNotFoundError, r_bridge.RError, r_bridge.RCrashError, KeyError):
        found.append(f"R {r_bridge.call('doctor_session', {})['version'].item()}")
        for name in packages:
            about = r_bridge.call("doctor_package", {"package": name})
            found.append(f"{name} {about['version'].item()}")
    return found
