"""One seed gives one fit however it is run, and a fit can be stopped and started again."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from jupyter_client.manager import run_kernel

import r_bridge
from family_cases import DESIGNS, family_case
from pyrulefit import ConditionalTrees, Horseshoe, RandomForest
from pyrulefit._fit.monitor import Monitor
from r_bridge._pool import POOL
from small_fits import mixed_cohort, small_fit, small_model

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")

X, Y = mixed_cohort()
X = X.assign(age=X["age"].mask(np.arange(len(X)) % 9 == 0))
ENDLESS = Horseshoe(chains=4, warmup=10**7, draws=10)
# For each line read, starts a long fit. Prints when it is well under way, and when it has stopped.
INTERRUPTED = """
import signal, sys, threading
import numpy as np, psutil
from pyrulefit import ConditionalTrees, Horseshoe, RuleFitRegressor
from pyrulefit._fit.monitor import Monitor

signal.signal(signal.SIGINT, signal.default_int_handler)
advance, first = Monitor.advance, threading.Semaphore(0)

def announce(monitor, steps):
    advance(monitor, steps)
    if (steps > 1) == (stage == "sampling") and first.acquire(blocking=False):
        print("busy")

Monitor.advance = announce
x = np.random.default_rng(0).normal(size=(300, 4))
for line in sys.stdin:
    stage, n_jobs = line.split()
    first.release()
    rules = ConditionalTrees(n_trees=10**7 if stage == "growing" else 5)
    model = RuleFitRegressor(
        rules=rules, shrinkage=Horseshoe(warmup=10**7), n_rule_sets=3, n_jobs=int(n_jobs)
    )
    try:
        model.fit(x, x[:, 0])
    except KeyboardInterrupt:
        print("stopped")
"""


def saved_fit(folder, n_jobs=None):
    """The whole file of a fit with every random stage: imputation, two growers, and chains."""
    model = small_model(
        Horseshoe(chains=2, draws=20, warmup=10),
        rules=[ConditionalTrees(n_trees=5), RandomForest(n_trees=5)],
        n_rule_sets=3,
        missing="impute",
        n_jobs=n_jobs,
    )
    folder.mkdir(exist_ok=True)
    model.fit(X, Y).set_params(n_jobs=None).save(folder / "model")
    return (folder / "model").read_bytes()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return saved_fit(tmp_path_factory.mktemp("serial"))


@pytest.mark.parametrize("n_jobs", [1, 2, 3, -1])
def test_n_jobs_changes_no_bit(expected, tmp_path, n_jobs):
    assert saved_fit(tmp_path, n_jobs) == expected


def test_fits_in_several_threads_do_not_disturb_each_other(expected, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(saved_fit, [tmp_path / name for name in "abc"])) == {expected}


def test_loky_processes_change_no_bit(expected, tmp_path):
    with joblib.parallel_config("loky"):
        assert saved_fit(tmp_path, 2) == expected


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    options = {"n_workers": 1, "threads_per_worker": 2, "local_directory": folder}
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, **loopback) as cluster, Client(cluster) as client:
        yield client


def test_a_dask_cluster_changes_no_bit(expected, dask_client, tmp_path):
    with joblib.parallel_config("dask"):
        assert saved_fit(tmp_path, -1) == expected
    (n_in_r,) = dask_client.run(lambda: len(psutil.Process().children())).values()
    assert n_in_r > 0, "R ran in the cluster."


@pytest.mark.parametrize(
    ("name", "design"),
    [
        ("gaussian", "clustered"),
        ("binomial", "clustered"),
        ("lognormal", "survey"),
        ("poisson", "survey"),
        ("negative_binomial", "plain"),
        ("ordinal", "clustered"),
        ("multinomial", "plain"),
        ("cox_in_full", "survey"),
    ],
)
def test_dask_changes_no_bit_of_any_family_or_design(dask_client, name, design, tmp_path):
    def saved(n_jobs):
        options = {"rules": "auto", "n_rule_sets": 2, "missing": "impute", "n_jobs": n_jobs}
        model = family_case(name).with_gaps().fit(*DESIGNS[design], **options)
        model.set_params(n_jobs=None).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    here = saved(None)
    with joblib.parallel_config("dask"):
        assert saved(-1) == here


def test_a_fit_leaves_numpys_global_generator_alone(tmp_path):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    saved_fit(tmp_path)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.fixture(scope="module")
def fitter():
    command, pipe = [sys.executable, "-u", "-c", INTERRUPTED], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:
        yield process
        process.kill()


def cpu_seconds(process):
    family = [process, *process.children(recursive=True)]
    return sum(sum(member.cpu_times()[:4]) for member in family)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("stage", ["growing", "sampling"])
def test_ctrl_c_stops_a_fit_within_a_second(fitter, stage, n_jobs):
    print(stage, n_jobs, file=fitter.stdin)
    assert fitter.stdout.readline() == "busy\n"
    start = time.monotonic()
    fitter.send_signal(signal.SIGINT)
    assert fitter.stdout.readline() == "stopped\n"
    assert time.monotonic() - start < 1
    # By the end of that second, no thread and no R may still be at work.
    time.sleep(max(0, start + 1 - time.monotonic()))
    process = psutil.Process(fitter.pid)
    before = cpu_seconds(process)
    time.sleep(0.3)
    assert cpu_seconds(process) - before < 0.03


def test_every_call_to_r_that_ctrl_c_cannot_reach_can_be_cancelled(monkeypatch):
    """Only the main thread gets a KeyboardInterrupt. The propensity score is fitted in others."""
    call, cancels = r_bridge.call, []

    def watched(*arguments, cancel=None, **options):
        if threading.current_thread() is not threading.main_thread():
            cancels.append(cancel)
        return call(*arguments, cancel=cancel, **options)

    monkeypatch.setattr(r_bridge, "call", watched)
    small_fit(*mixed_cohort(), exposure="sex", n_rule_sets=2, n_jobs=2)
    assert len(cancels) >= 4
    assert all(cancel is not None and cancel.is_set() for cancel in cancels)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_killed_worker_gives_a_clear_error_and_the_next_fit_works(
    expected, tmp_path, monkeypatch, n_jobs
):
    def kill_a_worker(monitor, steps):
        if steps > 1 and not killed:
            killed.append(next(iter(POOL._all - set(POOL._idle))))
            killed[0]._process.kill()

    killed = []
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "advance", kill_a_worker)
        with pytest.raises(r_bridge.RCrashError, match="killed, perhaps for lack of memory"):
            small_fit(*mixed_cohort(), ENDLESS, n_jobs=n_jobs)
    assert saved_fit(tmp_path, n_jobs) == expected


def test_progress_goes_to_stderr_only_when_asked(cohort, capsys):
    small_fit(*cohort)
    assert capsys.readouterr() == ("", "")
    small_fit(*cohort, verbose=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Growing rules: 100%" in printed.err
    assert "Fitting in R: 100%" in printed.err


def test_a_notebook_shows_one_bar_for_each_stage_and_then_clears_it():
    code = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from small_fits import mixed_cohort, small_fit
model = small_fit(*mixed_cohort(), rules=[])
"""
    messages = []
    with run_kernel(kernel_name="python3") as kernel:
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=300)
    assert reply["content"]["status"] == "ok"
    kinds = [message["msg_type"] for message in messages]
    shown = [m["content"]["data"] for m in messages if m["msg_type"].endswith("display_data")]
    assert (kinds.count("display_data"), kinds.count("stream")) == (1, 0)
    assert shown[0]["text/plain"].startswith("Fitting in R")
    assert shown[-1] == {"text/plain": ""}
