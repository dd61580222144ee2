"""Runs beside other runs, and runs that are stopped."""

import asyncio
import threading
import time

import pytest

from onto_transform import Input, Output, WorldTransform
from ontoworld.examples.bank.transforms import RiskScoring, Segmentation
from ontoworld.testing import rows


def meeting(transform, barrier):
    """The transform, made to wait until the other has taken its snapshot too."""

    class Waiting(transform):
        def compute(self, ctx):
            barrier.wait(60)
            print(transform.__name__)
            super().compute(ctx)

    return Waiting


def run_together(bank, **options):
    barrier = threading.Barrier(2)

    async def both():
        runs = (
            bank.run_async(meeting(transform, barrier), shard_size=100, **options)
            for transform in (RiskScoring, Segmentation)
        )
        return await asyncio.gather(*runs)

    return asyncio.run(both())


def test_scoring_and_segmentation_both_land_by_property(bank):
    scoring, segmentation = run_together(bank)
    assert (scoring.status, segmentation.status) == ("SUCCESS", "SUCCESS")
    assert (scoring.output, segmentation.output) == ("RiskScoring\n", "Segmentation\n")
    assert all(row["risk_level"] and row["segment"] for row in rows(bank, "Customer"))


def test_under_reject_one_fails_and_leaves_nothing(world, bank):
    results = run_together(bank, on_conflict="reject")
    assert sorted(result.status for result in results) == ["FAILED", "SUCCESS"]
    assert {result.error_code for result in results} == {None, "conflict"}
    assert [branch.name for branch in world.branches()] == ["main"]
    assert all((row["risk_level"] is None) != (row["segment"] is None) for row in rows(bank, "Customer"))


class Once:
    """Calls a function the first time, and stays out of the fingerprint of the code that holds it."""

    def __init__(self, action=None):
        self.action = action

    def __call__(self):
        action, self.action = self.action, None
        if action:
            action()

    def __reduce__(self):
        return Once, ()


def interrupted_by(transform, action):
    once = Once(action)

    class Interrupted(transform):
        def compute(self, ctx):
            once()
            super().compute(ctx)

    return Interrupted


def test_a_run_that_read_old_scores_is_stale_at_once(bank):
    segmentation = interrupted_by(Segmentation, lambda: bank.run(RiskScoring).raise_for_status())
    bank.run(segmentation).raise_for_status()
    assert [status.stale for status in bank.transform_status([RiskScoring, segmentation])] == [False, True]
    assert bank.run(segmentation).mode == "incremental"
    assert bank.run(segmentation).mode == "up_to_date"


def test_retry_computes_again_on_the_new_head(bank):
    def edit():
        bank.sql("UPDATE Customer SET risk_level = 'HIGH', risk_score = 99 WHERE id = 'c1'")

    bank.run(interrupted_by(Segmentation, edit), on_conflict="retry").raise_for_status()
    assert bank.get("Customer", "c1")["segment"] == "watch"


@WorldTransform(name="endless")
class Endless:
    customers = Input("Customer")
    scores = Output("Customer", properties=["risk_score"])

    def __init__(self):
        self.began, self.ended = threading.Event(), threading.Event()

    def compute(self, ctx):
        ctx.update(self.scores, "c1", {"risk_score": 1.0})
        print("looping")
        self.began.set()
        try:
            self.stall()
        finally:
            self.ended.set()

    def stall(self):
        while True:
            try:
                sum(range(100))
            except Exception:
                continue


def test_a_time_out_stops_a_loop(bank, unchanged):
    endless = Endless()
    with unchanged():
        result = bank.run(endless, timeout=1)
    assert (result.status, result.output) == ("FAILED", "looping\n")
    assert "time" in result.error
    assert endless.ended.wait(60)


def test_a_time_out_does_not_wait_for_a_blocked_call(bank, unchanged):
    class Blocked(Endless):
        def stall(self):
            time.sleep(3600)

    with unchanged():
        assert bank.run(Blocked, timeout=0.5).status == "FAILED"


def test_cancelling_the_task_cancels_the_run(bank, unchanged):
    endless = Endless()

    async def start_and_cancel():
        task = asyncio.create_task(bank.run_async(endless))
        assert await asyncio.to_thread(endless.began.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    with unchanged():
        asyncio.run(start_and_cancel())
    assert endless.ended.wait(60)
