import numpy as np
import pandas as pd
import pytest

from pyrulefit import GivenRules, Horseshoe, RuleFitClassifier, write_report
from pyrulefit._report import drawing
from report_pages import AWKWARD, Page, blank_images
from small_fits import small_fit

LABELS = {"age": "Age (years)", "sbp": "Blood pressure (mmHg)"}


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a report's time."""
    monkeypatch.setattr(drawing, "images_of", blank_images)


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    def write(model, X, y, **options):
        """The report as an HTML page."""
        path = tmp_path_factory.mktemp("report") / "report.html"
        write_report(model, X, y, path, **{"validation": None} | options)
        return Page(path)

    return write


@pytest.fixture(scope="session")
def known():
    """A peak of 10 in middle age, a slope, a level, an interaction and a column of noise."""
    generator = np.random.default_rng(0)
    columns = {
        "age": generator.integers(20, 81, 500),
        "dose": generator.uniform(0, 10, 500),
        "site": generator.choice(["north", "south", "west"], 500, p=[0.25, 0.5, 0.25]),
        "smoker": generator.random(500) < 0.5,
        "noise": generator.normal(size=500),
    }
    X = pd.DataFrame(columns, index=[f"id{k}" for k in range(500)])
    X.attrs["labels"] = LABELS
    y = 10 * X["age"].between(41, 60) - X["dose"] + 4 * (X["site"] == "west")
    y += 6 * (X["smoker"] & (X["dose"] > 5)) + generator.normal(size=500)
    y = y.rename("sbp")
    rules = GivenRules(["age > 40 & age <= 60", 'dose > 5 & smoker %in% c("TRUE")'])
    shrinkage = Horseshoe(chains=2, draws=300, warmup=100)
    return small_fit(X[:400], y[:400], shrinkage, rules=rules, winsorize=0), X, y


@pytest.fixture(scope="session")
def known_page(known, write):
    model, X, y = known
    return write(model, X[:400], y[:400], validation=(X[400:], y[400:]))


@pytest.fixture(scope="session")
def awkward():
    """A binary outcome with gaps, in which every name, level and label is markup or a formula."""
    generator = np.random.default_rng(1)
    X = pd.DataFrame(generator.normal(size=(300, len(AWKWARD))), columns=AWKWARD)
    X["<b>"] = generator.choice(["=1+1", "<i>", "@x"], 300)
    log_odds = 2 * X["$x$"] + 2 * X["=1+1"] + 3 * (X["<b>"] == "<i>") - 1
    y = pd.Series(np.where(generator.logistic(size=300) < log_odds, "<u>", "well"), name="</title>")
    X.iloc[:20, 0], y.iloc[-3:] = np.nan, None
    X.attrs["labels"] = {"$x$": "<script>alert(1)</script> $a_{$ 血圧 \x07" + "W" * 60}
    options = {"event": "<u>", "missing": "impute", "n_rule_sets": 2}
    with pytest.warns(UserWarning, match="Dropped 3 rows"):
        model = small_fit(X, y, "horseshoe", RuleFitClassifier, **options)
    return model, X, y


@pytest.fixture(scope="session")
def awkward_page(awkward, write):
    return write(*awkward, validation=0.3, title='"><img src=x>')
