"""`onto schedule` with real processes. Calendars and clock changes are tested in Rust, on an injected clock."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

SCHEMA = {
    "entity": {
        "Reading": {"properties": {"id": "string", "value": "int", "doubled": "int", "pid": "int"}},
        "Total": {"properties": {"id": "string", "value": "int", "pid": "int"}},
    }
}

TRANSFORMS = """
import os
from onto_transform import Input, Output, WorldTransform

@WorldTransform(name="double", schedule=os.environ.get("SCHEDULE"), max_change_ratio=1.0)
class Double:
    readings = Input("Reading", properties=["value"])
    doubled = Output("Reading", properties=["doubled", "pid"])

    def compute(self, ctx):
        for reading in ctx.read(self.readings):
            if reading.value < 0:
                os._exit(7)
            ctx.update(self.doubled, reading.id, {"doubled": 2 * reading.value, "pid": os.getpid()})

@WorldTransform(name="total", max_change_ratio=1.0)
class Total:
    readings = Input("Reading", properties=["doubled"])
    totals = Output("Total")

    def compute(self, ctx):
        value = sum(reading.doubled for reading in ctx.read(self.readings))
        ctx.create(self.totals, {"id": "all", "value": value, "pid": os.getpid()})
"""

EVERY_SECOND = {"SCHEDULE": "* * * * * *"}


@pytest.fixture
def jobs(main, tmp_path):
    """A folder of two transforms, on a world with one reading."""
    main.apply_schema(SCHEMA)
    main.sql("INSERT INTO Reading (id, value) VALUES ('r1', 10)")
    folder = tmp_path / "jobs"
    folder.mkdir()
    (folder / "transforms.py").write_text(TRANSFORMS)
    return folder


def steps(outcome):
    events = map(json.loads, outcome.stdout.splitlines())
    return [(event["transform"], event["event"]) for event in events if event["event"] != "planned"]


def once_after_a_tick(onto, jobs, *options, env=EVERY_SECOND, status=0):
    """Registers the schedules, lets a tick pass with no scheduler running, and makes one pass."""
    assert steps(onto("--json", "schedule", jobs, "--once", env=env)) == []
    time.sleep(1)
    return onto("--json", "schedule", jobs, "--once", *options, env=env, status=status)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the scheduler did not get there"
        time.sleep(0.05)


@contextmanager
def scheduler(store_location, *arguments):
    command = [sys.executable, "-m", "ontoworld", "--store", store_location, "schedule", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_tick_runs_its_transform_then_what_is_downstream_each_in_its_own_process(main, jobs, onto):
    outcome = once_after_a_tick(onto, jobs)

    assert steps(outcome) == [(name, step) for name in ("double", "total") for step in ("started", "succeeded")]
    total = main.get("Total", "all")
    assert total["value"] == 20
    assert len({total["pid"], main.get("Reading", "r1")["pid"], os.getpid()}) == 3


def test_a_run_that_kills_its_process_is_retried_and_changes_nothing(main, jobs, onto):
    main.sql("UPDATE Reading SET value = -1")
    before = main.head.id

    outcome = once_after_a_tick(onto, jobs, "--retries", "1", "--retry-delay", "0s", status=1)

    assert steps(outcome) == [("double", "started"), ("double", "failed")] * 2
    assert "every attempt failed for double" in outcome.stderr
    assert main.head.id == before


def test_a_scheduled_pipeline_feeds_the_transforms(main, jobs, onto):
    (jobs / "readings.csv").write_text("id,value\nr1,10\nr2,5\n")
    (jobs / "pipelines.toml").write_text(
        '[pipeline.readings]\ntype = "Reading"\nfile = "readings.csv"\nschedule = "* * * * * *"\n'
    )

    outcome = once_after_a_tick(onto, jobs, env={})

    assert [name for name, step in steps(outcome) if step == "succeeded"] == ["readings", "double", "total"]
    assert main.get("Total", "all")["value"] == 30


def test_watch_follows_edits_until_ctrl_c(main, jobs, store_location):
    def total():
        return (main.get("Total", "all") or {}).get("value")

    with scheduler(store_location, jobs, "--watch", "--poll", "50ms") as process:
        wait_until(lambda: total() == 20)
        main.sql("INSERT INTO Reading (id, value) VALUES ('r2', 1)")
        wait_until(lambda: total() == 22)

        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("schedule", "complaint"),
    [(None, "--watch"), ("61 * * * *", "is not a cron schedule"), ("0 0 30 2 *", "never falls due")],
)
def test_a_schedule_that_cannot_run_is_refused_at_the_start(jobs, onto, schedule, complaint):
    assert complaint in onto("schedule", jobs, env={"SCHEDULE": schedule} if schedule else {}, status=1).stderr
