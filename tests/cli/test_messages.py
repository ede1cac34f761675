"""One message, in the words of Python and of the command line."""

import pickle

import click
import pytest

from pyrulefit._cli import main
from pyrulefit._cli._messages import with_flags
from pyrulefit._data.errors import InputError, InputWarning, either, joined, parameter, text_of
from pyrulefit._data.messages import warn


def said_by(command, message):
    with click.Context(main) as context:
        context.invoked_subcommand = command
        return with_flags(message)


@pytest.mark.parametrize(
    ("name", "value", "python", "flag"),
    [
        ("missing", "drop", 'missing="drop"', "--missing drop"),
        ("n_rule_sets", 20, "n_rule_sets=20", "--rule-sets 20"),
        ("header_row", None, "header_row", "--header-row"),
        ("method", "gibbs", 'method="gibbs"', "--set shrinkage__method=gibbs"),
        ("validation", False, "validation=False", "--no-validation"),
        ("exclude", ["a b", "c,d"], "exclude=['a b', 'c,d']", "--exclude 'a b,\"c,d\"'"),
        ("missing_codes", {"a": [9]}, "missing_codes={'a': [9]}", "--missing-codes a=9"),
    ],
)
def test_a_parameter_has_two_wordings(name, value, python, flag):
    error = InputError("Bad.", "Use " + parameter(name, value) + ".")
    assert str(error) == f"Bad. Use {python}."
    assert said_by("report", error) == f"Bad. Use {flag}."
    assert error.parameters == [(name, value)]


@pytest.mark.parametrize(("kind", "base"), [(InputError, ValueError), (InputWarning, UserWarning)])
def test_the_fields_survive_a_worker_process(kind, base):
    copy = pickle.loads(pickle.dumps(kind("Gaps.", "Use " + parameter("missing", "drop") + ".")))
    assert isinstance(copy, base)
    assert (copy.problem, copy.cure) == ("Gaps.", 'Use missing="drop".')
    assert copy.args == ('Gaps. Use missing="drop".',)
    assert said_by("fit", copy) == "Gaps. Use --missing drop."


def test_quoting_an_error_keeps_its_parameters():
    inner = InputError("Few.", "Raise " + parameter("n_rule_sets", 9) + ".")
    outer = InputError("Fold 2: " + joined(" ", [text_of(inner), text_of(OSError("Full."))]))
    assert said_by("fit", outer) == "Fold 2: Few. Raise --rule-sets 9. Full."


def test_a_command_omits_advice_that_it_has_no_flag_for():
    cure = "Mend it" + either(", or drop it", ", or give " + parameter("exclude")) + "."
    assert cure == "Mend it, or drop it."
    assert said_by("fit", cure) == "Mend it, or give --exclude."
    assert said_by("predict", cure) == "Mend it."


def test_a_warning_has_the_same_fields():
    with pytest.warns(InputWarning) as caught:
        warn("Rows repeat.", "Give " + parameter("clusters") + ".")
    assert caught[0].filename == __file__
    assert said_by("fit", caught[0].message) == "Rows repeat. Give --cluster."


def test_a_control_character_in_a_name_or_level_stays_text(run, table):
    title = "\x1b]0;owned\x07"
    table = table.rename(columns={"age": f"age{title}", "chol": f"chol{title}"})
    table.replace({"male": f"male{title}"}).to_csv("odd.csv", index=False)
    results = [
        run(f"fit odd.csv --outcome 'chol{title}' --exclude id --exposure sex BAYES -o m.rulefit"),
        run("explain m.rulefit odd.csv -o values.csv"),
        run("predict m.rulefit cohort.csv -o new.csv", status=1),
    ]
    for result in results:
        assert r"age\x1b]0;owned\x07" in result.output
        assert not {"\x1b", "\x07"} & set(result.output)
