"""Worker processes, Ctrl-C and kills, with real processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from onto_transform import Input, Output, WorldTransform
from ontoworld.examples.bank.transforms import RiskScoring
from ontoworld.testing import rows

SETTINGS = {"label": "as imported"}
SHARDED = {"workers": 2, "shard_size": 5}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@WorldTransform(name="sharing", per="Customer")
class Sharing:
    """Each process waits for another to have a shard, so that a quick one cannot take them all."""

    customers = Input("Customer", properties=[])
    segments = Output("Customer", properties=["segment", "name"])

    def __init__(self, folder):
        self.folder, self.parent = folder / "pids", os.getpid()
        self.folder.mkdir()

    def compute(self, ctx):
        (self.folder / str(os.getpid())).touch()
        if ctx.read(self.customers).first().id != "c0":  # the first shard is computed before any worker starts
            wait_until(lambda: len(os.listdir(self.folder)) > 1)
        if os.getpid() != self.parent:
            self.in_worker()
        for customer in ctx.read(self.customers):
            ctx.update(self.segments, customer.id, {"segment": str(os.getpid()), "name": SETTINGS["label"]})

    def in_worker(self):
        os.write(1, b"noise on the descriptor\n")
        print("pyarrow" in sys.modules)


def test_both_processes_compute_with_the_state_in_memory(bank, tmp_path, monkeypatch):
    monkeypatch.setitem(SETTINGS, "label", "set at run time")
    result = bank.run(Sharing(tmp_path), **SHARDED).raise_for_status()
    customers = rows(bank, "Customer")
    assert {row["segment"] for row in customers} == set(os.listdir(tmp_path / "pids")) > {str(os.getpid())}
    assert {row["name"] for row in customers} == {"set at run time"}
    assert (result.processed_count, set(result.output.split())) == (40, {"False"})


def test_workers_give_what_one_process_gives(world, bank):
    alone = world.create_branch("alone")
    alone.run(RiskScoring, workers=1).raise_for_status()
    bank.run(RiskScoring, workers=3, shard_size=2).raise_for_status()
    assert not world.diff("main", "alone")


def test_a_failure_in_a_worker_shows_its_traceback(bank, tmp_path, unchanged):
    class Failing(Sharing):
        def in_worker(self):
            raise ValueError("only over there")

    with unchanged():
        result = bank.run(Failing(tmp_path), **SHARDED)
    assert 'raise ValueError("only over there")' in result.error


def test_a_dead_worker_fails_the_run(bank, tmp_path, unchanged):
    class Dying(Sharing):
        def in_worker(self):
            os._exit(9)

    with unchanged():
        result = bank.run(Dying(tmp_path), **SHARDED)
    assert "worker process died" in result.error and "9" in result.error


def test_a_time_out_ends_the_workers(bank, tmp_path, unchanged):
    class Stalling(Sharing):
        def in_worker(self):
            time.sleep(3600)

    with unchanged():
        assert bank.run(Stalling(tmp_path), timeout=5, **SHARDED).status == "FAILED"
    (worker,) = set(map(int, os.listdir(tmp_path / "pids"))) - {os.getpid()}
    assert not is_running(worker)


def test_what_cannot_be_pickled_runs_here_with_a_warning(bank):
    scoring = RiskScoring()
    scoring.lock = threading.Lock()
    with pytest.warns(RuntimeWarning, match="lock"):
        assert bank.run(scoring, **SHARDED).processed_count == 40


SCRIPT = """
import os, sys, time
import ontoworld as ow

@ow.WorldTransform(name="stall", per="Customer")
class Stall:
    scores = ow.Output("Customer", properties=["risk_score"])
    customers = ow.Input("Customer", properties=[])

    def compute(self, ctx):
        key = ctx.read(self.customers).first().id
        ctx.update(self.scores, key, {"risk_score": 1.0})
        if key == "c0":
            return
        open(f"pid-{os.getpid()}", "w").close()
        while True:
            time.sleep(0.01)

print("loaded", file=open("loads", "a"), flush=True)
if __name__ == "__main__":
    try:
        ow.connect().world("test").branch("main").run(Stall, workers=int(sys.argv[1]), shard_size=5)
    except KeyboardInterrupt:
        print("interrupted")
"""


def is_running(pid):
    """A process that has ended, but that nobody has waited for, does not count."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    status = Path(f"/proc/{pid}/status")
    return not (status.exists() and "zombie" in status.read_text())


@pytest.fixture
def stalled(bank, store_location, tmp_path):
    """Starts a command on the script, and returns once that many processes are inside `compute`."""
    (tmp_path / "stall.py").write_text(SCRIPT)
    started = []

    def start(arguments, processes):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "ONTO_STORE": store_location},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        wait_until(lambda: len(list(tmp_path.glob("pid-*"))) == processes or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        return process, [int(file.name[4:]) for file in tmp_path.glob("pid-*")]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_raises_in_the_caller_and_leaves_nothing(stalled, unchanged, tmp_path, workers):
    with unchanged():
        process, pids = stalled(["stall.py", str(workers)], workers)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == ("interrupted\n", "")
    assert not any(map(is_running, pids))
    assert (tmp_path / "loads").read_text() == "loaded\n"


def test_ctrl_c_stops_the_command(stalled, unchanged):
    with unchanged():
        process, _ = stalled(["-m", "ontoworld", "run", "stall.py"], 1)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode != 0 and "Traceback" not in errors


def test_a_kill_takes_the_workers_along_and_leaves_main_alone(stalled, bank):
    head = bank.head
    process, pids = stalled(["stall.py", "2"], 2)
    process.kill()
    process.wait()
    wait_until(lambda: not any(map(is_running, pids)))
    assert bank.head == head
    assert bank.run(RiskScoring).status == "SUCCESS"
