"""One table as people save it: the same fit, or a message that names the cause."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pyrulefit import load, read_table
from report_pages import AWKWARD

CODES = {"sex": {1: "male", 2: "female"}, "smoke": {1: "never", 2: "former", 3: "current"}}


def coded(table):
    by_label = {name: {v: k for k, v in labels.items()} for name, labels in CODES.items()}
    return table.assign(**{name: table[name].map(codes) for name, codes in by_label.items()})


def spss(table, path):
    gaps = {"missing_ranges": {"bmi": [-9]}, "column_labels": {"bmi": "Body mass index"}}
    pyreadstat.write_sav(coded(table).fillna(-9), path, variable_value_labels=CODES, **gaps)


def with_factors(table):
    return table.astype({name: pd.CategoricalDtype(CODES[name].values()) for name in CODES})


def under_a_title(table, path, title):
    Path(path).write_bytes(title.encode("cp1252") + table.to_csv(index=False).encode())


SAVED = {
    "dutch.csv": lambda t, p: t.to_csv(p, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    "from r.csv": lambda t, p: t.to_csv(p, na_rep="NA", lineterminator="\r\n"),
    "данные.tsv": lambda t, p: t.to_csv(p, index=False, sep="\t", na_rep="."),
    "titled.csv": lambda t, p: under_a_title(t, p, "Cohort 2020\n\n"),
    "book.xlsx": lambda t, p: t.to_excel(p, index=False, startrow=2, startcol=1, na_rep="n/a"),
    "labels.sav": spss,
    "labels.dta": lambda t, p: (
        with_factors(t).astype({"bmi": "float32"}).to_stata(p, write_index=False)
    ),
    "transport.xpt": pyreadstat.write_xport,
    "factors.parquet": lambda t, p: with_factors(t).to_parquet(p),
}
NEEDING_A_FLAG = {
    "--encoding cp1252": lambda t, p: under_a_title(t, p, "Étude\n"),
    "--header-row 2": lambda t, p: under_a_title(t, p, "Key,Body,Body,Life,Life,Blood\n"),
    "--missing-codes bmi=lost": lambda t, p: t.to_csv(p, index=False, na_rep="lost"),
    "--missing-codes '#DIV/0!'": lambda t, p: t.to_csv(p, index=False, na_rep="#DIV/0!"),
}


@pytest.fixture
def fit(run):
    def fit(name="cohort.csv", flags="", status=0):
        line = f"fit '{name}' --outcome chol --exclude id --missing drop LASSO -o m.rulefit {flags}"
        result = run(line, status=status)
        if status:
            return result.stderr
        model = load("m.rulefit")
        return dict(zip(model.terms_, model.coef_, strict=True))

    return fit


@pytest.fixture
def gappy(run, table):
    table.loc[[3, 50], "bmi"] = np.nan
    table.to_csv("cohort.csv", index=False)
    return table


def test_every_format_gives_the_same_fit(fit, gappy):
    expected = fit()
    assert np.count_nonzero(list(expected.values())) >= 4
    for name, save in SAVED.items():
        save(gappy, name)
        assert fit(name) == expected, name


@pytest.mark.parametrize("flag", NEEDING_A_FLAG)
def test_an_ambiguous_file_is_refused_until_a_flag_settles_it(fit, gappy, flag):
    NEEDING_A_FLAG[flag](gappy, "odd.csv")
    message = fit("odd.csv", status=1)
    assert flag.split()[0] in message
    assert "header" not in flag or flag in message
    if "missing-codes" in flag:
        assert re.search(r"'bmi' holds '(lost|#DIV/0!)' in line 5", message)
    assert fit("odd.csv", flag) == fit()


def test_flags_make_codes_factors_and_a_model_remembers_them(run, fit, gappy):
    coded(gappy).fillna(-9).to_csv("cohort.csv", index=False)
    terms = fit(flags="--categorical sex=2,1 --ordered smoke --missing-codes bmi=-9")
    assert 'sex %in% c("1")' in terms
    model = load("m.rulefit")
    assert [column.kind for column in model._ensemble.schema.columns][2:] == ["factor", "ordered"]
    assert model.n_dropped_ == 2
    assert "No result for 2 rows" in run("predict m.rulefit cohort.csv -o p.csv").stderr
    found = pd.read_csv("p.csv")
    assert found.loc[found["prediction"].isna(), "row"].tolist() == [4, 51]
    run("explain m.rulefit cohort.csv -o e.csv")
    assert pd.read_csv("e.csv")["shapley"].isna().sum() == 2 * 4


def test_new_rows_match_by_name_and_label_in_any_format(run, fit, table):
    fit()
    men = table[table["sex"] == "male"]
    pyreadstat.write_sav(
        coded(men).iloc[:, ::-1].assign(extra=1), "men.sav", variable_value_labels=CODES
    )
    run("predict m.rulefit men.sav -o p.csv")
    expected = load("m.rulefit").predict(table)[men.index]
    np.testing.assert_allclose(pd.read_csv("p.csv")["prediction"], expected)
    for new, message in [
        (table.drop(columns="bmi"), "lacks 1 column that the model needs: 'bmi'"),
        (table.replace("never", "pipe"), "'smoke' has 1 level not seen in training: 'pipe'"),
    ]:
        new.to_csv("new.csv", index=False)
        assert message in run("predict m.rulefit new.csv -o p.csv", status=1).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: t.assign(bmi=t["bmi"].mask(t.index == 3, np.inf)),
            "'bmi' has 1 infinite.*missing",
        ),
        (lambda t: t.assign(name="p" + t["id"]), "'name' has 120 different values.*--exclude"),
        (
            lambda t: t.assign(seen=pd.date_range("2020", periods=120)),
            "'seen' holds dates.*--exclude",
        ),
        (lambda t: t.rename(columns={"bmi": "age"}), "More than one column is called 'age'"),
        (lambda t: t.assign(chol=5), "'chol' is '5' wherever"),
        (lambda t: t.assign(bmi=np.nan), "'bmi' has only missing values.*--exclude"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(fit, table, change, message):
    change(table).to_csv("cohort.csv", index=False)
    assert re.search(message, fit(status=1))


def test_gaps_can_be_refused_and_an_identifier_is_pointed_out(run, gappy):
    line = "fit cohort.csv --outcome chol LASSO -o m.rulefit -q --missing"
    assert re.search("2 in 'bmi'.*--missing drop", run(f"{line} raise", status=1).stderr)
    assert "'id' looks like an identifier" in run(f"{line} drop").stderr


def test_awkward_names_stay_text(run, table):
    numbers = np.random.default_rng(0).normal(size=(120, len(AWKWARD)))
    odd = pd.DataFrame(numbers, columns=AWKWARD).assign(note="=cmd()", change=-1.5)
    odd["a, b"], odd["y"] = 0, 5 * odd["=1+1"] + odd["age<65"]
    odd.to_csv("odd.csv", index=False)
    flags = (
        "--exclude note,change --exclude 'a, b' --unpenalized 'say \"no\"' --missing-codes =1+1=99"
    )
    assert "=1+1, per unit" in run(f"fit odd.csv --outcome y LASSO -o m.rulefit {flags}").stdout
    assert load("m.rulefit").feature_names_in_.tolist() == AWKWARD
    run("explain m.rulefit odd.csv -o e.csv")
    found = pd.read_csv("e.csv")
    assert found["predictor"][: len(AWKWARD)].tolist() == [re.sub("^=", "'=", n) for n in AWKWARD]
    assert found.loc[0, ["note", "change"]].tolist() == ["'=cmd()", -1.5]


def test_a_model_finds_a_name_with_a_line_break_in_a_csv_file(run, table):
    table = table.drop(columns="id").rename(columns={"bmi": "bmi\n(kg)"})
    table.to_parquet("cohort.parquet")
    table.to_csv("new.csv", index=False)
    run("fit cohort.parquet --outcome chol -o model.rulefit LASSO")
    run("predict model.rulefit new.csv -o out.csv")
    model, found = load("model.rulefit"), pd.read_csv("out.csv")
    assert "bmi (kg)" not in found
    assert found["prediction"].tolist() == pytest.approx(model.predict(table), rel=1e-12)
    assert model.predict(read_table("new.csv")).tolist() == model.predict(table).tolist()
