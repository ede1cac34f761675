"""Workers are shared safely, stop when asked, and never outlive their parent."""

import locale
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress

import joblib
import numpy as np
import psutil
import pytest

import r_bridge

pytestmark = pytest.mark.usefixtures("probes")

# A parent that prints its worker's process id once R is busy, or once the worker is idle.
PARENT = """
import signal, sys, time
import r_bridge
signal.signal(signal.SIGINT, signal.default_int_handler)
r_bridge._client.R_SOURCES += (sys.argv[1],)
if sys.argv[2] == "busy":
    r_bridge.call("hang_in_blas", {}, progress=print)
print(r_bridge.call("process_id", {})["pid"][0])
time.sleep(60)
"""


def worker_id():
    return int(r_bridge.call("process_id", {})["pid"][0])


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def becomes_true(condition, seconds=30):
    """The deadline only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@contextmanager
def parent_and_worker(probes, state):
    command = [sys.executable, "-u", "-c", PARENT, probes, state]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        try:
            worker = psutil.Process(int(parent.stdout.readline()))
            time.sleep(0.2)  # let R get into the matrix product
            yield parent, worker
        finally:
            parent.kill()


def test_a_worker_survives_the_thread_that_started_it(in_r):
    with pytest.raises(r_bridge.RCrashError):
        in_r("quit()")
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(worker_id).result()
    time.sleep(0.3)
    assert worker_id() == first


def test_concurrent_callers_get_a_worker_each_and_the_same_draws(tmp_path):
    def meet(_):
        return r_bridge.call("meet", {"folder": str(tmp_path), "count": 3}, seed=5)

    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(meet, range(3)))
    pids = {result["pid"][0] for result in results}
    assert len(pids) == 3
    assert len({tuple(result["draws"]) for result in results}) == 1
    assert worker_id() in pids


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_starts_its_own_worker_and_leaves_its_parents_alone():
    ours = worker_id()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        theirs = int(pool.apply(r_bridge.call, ("process_id", {}))["pid"][0])
    assert theirs != ours
    assert becomes_true(lambda: is_gone(theirs))
    assert worker_id() == ours


def test_results_are_the_same_to_the_bit_in_loky_processes():
    x = np.random.default_rng(0).normal(size=(300, 200))
    tasks = [joblib.delayed(r_bridge.call)("svd", {"x": x})] * 2
    expected = r_bridge.call("svd", {"x": x})["u"]
    with joblib.parallel_config("loky", inner_max_num_threads=2):
        for result in joblib.Parallel(n_jobs=2)(tasks):
            np.testing.assert_array_equal(result["u"], expected)


def test_cancelling_kills_a_busy_worker():
    cancel, pids = threading.Event(), []

    def cancel_soon(pid):
        pids.append(pid)
        threading.Timer(0.1, cancel.set).start()

    with pytest.raises(CancelledError):
        r_bridge.call("hang_in_blas", {}, progress=cancel_soon, cancel=cancel)
    assert not psutil.pid_exists(pids[0])


def test_a_call_that_is_cancelled_already_costs_no_worker():
    before, cancel = worker_id(), threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        r_bridge.call("hang_in_blas", {}, cancel=cancel)
    assert worker_id() == before


def test_an_exception_in_the_callback_kills_the_worker():
    def fail(pid):
        raise LookupError(pid)

    with pytest.raises(LookupError) as caught:
        r_bridge.call("hang_in_blas", {}, progress=fail)
    assert not psutil.pid_exists(caught.value.args[0])


def test_ctrl_c_stops_a_busy_r(probes):
    with parent_and_worker(probes, "busy") as (parent, worker):
        parent.send_signal(signal.SIGINT)
        assert becomes_true(lambda: is_gone(worker.pid), 5)
        assert b"KeyboardInterrupt" in parent.stderr.read()


@pytest.mark.parametrize("state", ["busy", "idle"])
def test_no_worker_or_file_outlives_a_killed_parent(probes, state):
    with parent_and_worker(probes, state) as (parent, worker):
        scratch = worker.cwd()
        parent.kill()
        assert becomes_true(lambda: is_gone(worker.pid))
        assert not os.path.exists(scratch)


def test_a_killed_worker_gives_a_clear_error_and_the_next_call_works():
    with pytest.raises(r_bridge.RCrashError, match="killed, perhaps for lack of memory"):
        r_bridge.call("hang_in_blas", {}, progress=lambda pid: os.kill(pid, signal.SIGKILL))
    assert psutil.pid_exists(worker_id())


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGKILL, "a new one."), (signal.SIGTERM, "output:\nstep 1")]
)
def test_a_dead_workers_error_has_only_output_that_can_explain_it(in_r, number, ending):
    with pytest.raises(r_bridge.RCrashError) as caught:
        in_r(f'message("step 1"); tools::pskill(Sys.getpid(), {number.value}); Sys.sleep(60)')
    assert str(caught.value).endswith(ending)


def test_a_worker_that_died_while_idle_is_replaced_in_silence():
    first = worker_id()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert worker_id() != first


def test_an_idle_worker_gives_back_the_memory_of_a_large_call(in_r):
    worker = psutil.Process(worker_id())
    before = worker.memory_info().rss
    x = np.ones((5000, 2500), order="F")
    in_r("pieces <- lapply(1:2500, function(j) x[, j]); list(x = x + 1)", x=x)
    assert becomes_true(lambda: worker.memory_info().rss < before + x.nbytes / 4)


def test_the_calling_process_is_left_as_it_was():
    def state():
        return signal.getsignal(signal.SIGINT), locale.setlocale(locale.LC_ALL), dict(os.environ)

    before = state()
    worker_id()
    assert state() == before
    assert "rpy2" not in sys.modules
