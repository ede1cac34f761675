import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pyrulefit._cli import main

_TREES = "--rules conditional --set rules__n_trees=5 --set rules__learning_rate=0.3 -j 1"
_SHORT = (
    "--shrinkage horseshoe --set shrinkage__chains=1 --set shrinkage__draws=40 "
    "--set shrinkage__warmup=20 -j 1"
)
QUICK = {
    "LASSO": f"{_TREES} --shrinkage lasso --set shrinkage__n_folds=3",
    "BAYES": f"{_TREES} {_SHORT}",
    "SHORT": _SHORT,
}


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    columns = {
        "id": [f"{number:04}" for number in range(120)],
        "age": generator.integers(20, 80, 120),
        "bmi": generator.normal(26, 4, 120).round(1),
        "sex": generator.choice(["female", "male"], 120),
        "smoke": generator.choice(["never", "former", "current"], 120),
    }
    table = pd.DataFrame(columns)
    signal = table["age"] + 2 * table["bmi"] + 20 * (table["sex"] == "male")
    signal += 30 * (table["smoke"] == "former") + 40 * (table["age"] > 50)
    return table.assign(chol=(signal + generator.normal(0, 3, 120)).round(1))


@pytest.fixture
def run(table, tmp_path, monkeypatch):
    """Run a command in a folder with cohort.csv. The names in QUICK stand for quick settings."""
    monkeypatch.chdir(tmp_path)
    table.to_csv("cohort.csv", index=False)

    def run(line, *, status=0):
        for name, flags in QUICK.items():
            line = line.replace(name, flags)
        before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status:
            assert {f: f.read_bytes() for f in tmp_path.iterdir() if f.is_file()} == before
            assert "Traceback" not in result.output
            assert "PYRULEFIT_TRACEBACK" not in result.output
        return result

    return run
