"""A rule's text reads back as the same rule, and means the same in R."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pyrulefit._data.schema import Column, Schema
from pyrulefit._rules.rule import Interval, Levels, evaluate
from pyrulefit._rules.text import parse_rule, rule_text
from pyrulefit._rules.words import rounded, rule_words
from r_oracle import r_numbers

SCHEMA = Schema(
    (
        Column("a"),
        Column("b"),
        Column("eth", "factor", ("A", "B", "C", "D")),
        Column("pain", "ordered", ("none", "mild", "severe")),
        Column("smoker", "factor", ("FALSE", "TRUE")),
    )
)
ODD_TEXTS = ["BMI kg/m2", "age<65", "âge (y)", "a & b", 'say "no"', "$x$", "<b>", "=1+1"]
ODD_TEXTS += ["if", "NA", "1st", "_x", ".5", "a`b", "back\\", "two\nlines", "it's", "c(1)", " a "]
TEXTS = st.sampled_from(ODD_TEXTS) | st.text(min_size=1, max_size=6)


@st.composite
def rules_with_schemas(draw):
    columns, rule = [], []
    for place, name in enumerate(draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))):
        levels = tuple(draw(st.lists(TEXTS | st.just(""), max_size=4, unique=True)))
        columns.append(Column(name, "factor" if levels else "numeric", levels))
        if levels:
            codes = draw(st.sets(st.sampled_from(range(len(levels))), min_size=1))
            rule.append(Levels(place, tuple(sorted(codes))))
            continue
        numbers = st.floats(allow_nan=False, allow_infinity=False)
        low, high = sorted([draw(numbers), draw(numbers)])
        floor = {"lower": low, "includes_lower": draw(st.booleans())}
        roof = {"upper": high, "excludes_upper": draw(st.booleans())}
        rule.append(Interval(place, **draw(st.sampled_from([floor, roof, floor | roof]))))
    return tuple(draw(st.permutations(rule))), Schema(tuple(columns))


@given(rules_with_schemas())
def test_text_reads_back_as_the_same_rule(rule_and_schema):
    rule, schema = rule_and_schema
    assert parse_rule(rule_text(rule, schema), schema) == rule


def test_r_selects_the_same_rows_even_on_a_threshold(tmp_path):
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=40) * 10.0 ** generator.integers(-12, 12, 40)
    numbers = np.r_[numbers, 0.1 + 0.2, 0.3, np.nextafter(numbers, np.inf)]
    codes = np.arange(len(numbers)) % len(ODD_TEXTS)
    columns = [*map(Column, ODD_TEXTS), Column("level", "factor", tuple(ODD_TEXTS))]
    x = np.column_stack([*[numbers] * len(ODD_TEXTS), codes])
    rules = [(Interval(int(j), upper=cut),) for j, cut in zip(codes, numbers, strict=True)]
    rules += [(Levels(len(ODD_TEXTS), (j,)), Interval(j, -1e3)) for j in range(len(ODD_TEXTS))]
    texts = [rule_text(rule, Schema(tuple(columns))) for rule in rules]
    (tmp_path / "rules.R").write_text("\n".join(texts), encoding="utf-8")
    (tmp_path / "texts").write_bytes("\0".join([*ODD_TEXTS, ""]).encode())
    numbers.tofile(tmp_path / "numbers")
    script = """
    texts <- readBin("texts", "character", 1000)
    numbers <- readBin("numbers", "double", 1000)
    table <- setNames(rep(list(numbers), length(texts)), texts)
    table$level <- rep_len(texts, length(numbers))
    sapply(parse("rules.R"), eval, table)
    """
    assert_array_equal(r_numbers(script, cwd=tmp_path), evaluate(rules, x).ravel())


@pytest.mark.parametrize(
    ("text", "simplified"),
    [
        ("a < 5 & a < 10", "a < 5"),
        ("a <= 5 & a < 5", "a < 5"),
        ("a >= 1 & b > 0 & a > 1 & a <= 3", "a > 1 & a <= 3 & b > 0"),
        ("(a>-1e-3)&(b<=+.5)", "a > -0.001 & b <= 0.5"),
        ("a == 2", "a >= 2 & a <= 2"),
        ("eth %in% c('C', 'A', 'B') & eth != 'B'", 'eth %in% c("A", "C")'),
        ('pain >= "mild"', 'pain %in% c("mild", "severe")'),
        ("pain <= 2", 'pain %in% c("none", "mild")'),
        ("smoker == TRUE", 'smoker %in% c("TRUE")'),
    ],
)
def test_conditions_on_one_predictor_become_one(text, simplified):
    assert rule_text(parse_rule(text, SCHEMA), SCHEMA) == simplified


@given(
    st.lists(
        st.tuples(*map(st.sampled_from, ["ab", ["<", "<=", ">", ">=", "=="], "012"])), min_size=1
    )
)
def test_simplifying_changes_no_row(conditions):
    text = " & ".join(map(" ".join, conditions))
    grid = np.array(np.meshgrid(*[np.arange(-0.5, 3, 0.5)] * 2)).reshape(2, -1).T
    rule = parse_rule(text, SCHEMA)
    assert len(rule) == len({name for name, _, _ in conditions})
    table = pd.DataFrame(grid, columns=["a", "b"])
    expected = np.all([table.eval(" ".join(condition)) for condition in conditions], axis=0)
    assert_array_equal(evaluate([rule], grid)[0], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *[(text, "Cannot read") for text in ("", "a > 1 &", "a > 1 | b > 1", "!(a > 1)")],
        *[(text, "Cannot read") for text in ("a > b", "log(a) > 1", "a > 1; quit()")],
        *[(text, "is not a rule, but how pre") for text in ("1", "a", "-5.9 <= a <= 94")],
        ("c > 1", "names 'c', which is not a predictor"),
        ('eth == "E"', "names 'E', but the training rows of 'eth' have"),
        ('eth < "B"', "levels have no order"),
        ('eth == c("A", "B")', "Use %in%"),
        ("a %in% c(1, 2)", "treats the numeric column 'a' as a factor"),
    ],
)
def test_text_that_is_no_rule_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_rule(text, SCHEMA)


def test_a_rule_on_eleven_predictors_is_refused():
    schema = Schema(tuple(map(Column, "abcdefghijk")))
    with pytest.raises(ValueError, match="11 predictors, and the limit is 10"):
        parse_rule(" & ".join(f"{name} > 0" for name in schema.names), schema)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a > 1 & a <= 2.5 & b >= 0", "1 < a ≤ 2.5 and b ≥ 0"),
        ("a == 2", "a = 2"),
        ('eth != "B"', "eth is not B"),
        ('eth %in% c("A", "D") & pain > "mild"', "eth is A or D and pain is severe"),
    ],
)
def test_rules_in_words(text, words):
    assert rule_words(parse_rule(text, SCHEMA), SCHEMA) == words


def test_rounding_keeps_recorded_values_and_every_whole_digit():
    values = [23.456, 2e7, float(np.float32(23.1)), np.pi, 2015.371234, 1e9 + 52.31, -np.pi * 1e-9]
    shown = ["23.456", "20000000", "23.1", "3.142", "2015.4", "1000000052.3", "-3.142e-09"]
    assert list(map(rounded, values)) == shown


@pytest.mark.parametrize(
    ("levels", "text", "codes"),
    [
        ("0 2 4 6", 'day <= "2"', (0, 1)),
        ("0 2 4 6", "day <= 2", (0, 1)),
        ("1 2 3 4", "day > 3", (3,)),
        ("none 1-9 10+", "day <= 2", (0, 1)),
        ("0 2 4 6", "day <= 4", None),
        ("0 2 4 6", "day <= 3", None),
        ("0 1 2+", "day <= 1", None),
    ],
)
def test_a_number_on_an_ordered_factor_is_refused_if_rank_and_value_differ(levels, text, codes):
    schema = Schema((Column("day", "ordered", tuple(levels.split())),))
    if codes is None:
        with pytest.raises(ValueError, match=r"ambiguous.*cat\.codes \+ 1.*double quotes"):
            parse_rule(text, schema)
    else:
        assert parse_rule(text, schema)[0].codes == codes
