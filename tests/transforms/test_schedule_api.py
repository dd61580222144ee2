"""`branch.schedule`."""

import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform
from ontoworld.examples.bank.transforms import RiskReporting, RiskScoring


@WorldTransform(name="failing")
class Failing:
    customers = Input("Customer", properties=["name"])
    segments = Output("Customer", properties=["segment"])

    def compute(self, ctx):
        raise ValueError("no luck")


def test_one_pass_runs_what_is_stale_in_order(bank):
    events = []
    bank.schedule([RiskReporting, RiskScoring], watch=True, once=True, on_event=events.append)
    assert [event.transform for event in events if event.event == "succeeded"] == ["risk-scoring", "risk-reporting"]
    assert str(events[0]).startswith("risk-scoring is next due at ")
    assert not any(status.stale for status in bank.transform_status([RiskReporting, RiskScoring]))


def test_a_run_that_fails_every_attempt_is_raised(bank):
    events = []
    with pytest.raises(ow.TransformError, match="every attempt failed for failing"):
        bank.schedule([Failing], watch=True, once=True, retries=1, retry_delay=0, poll=0.02, on_event=events.append)
    assert ["no luck" in event.error for event in events if event.event == "failed"] == [True, True]


def test_it_watches_until_on_event_raises(bank):
    def on_event(event):
        if event.event == "succeeded":
            if len(bank.runs("risk-scoring")) == 2:
                raise StopIteration
            bank.sql("UPDATE Customer SET credit_rating = NULL WHERE id = 'c1'")

    with pytest.raises(StopIteration):
        bank.schedule([RiskScoring], watch=True, poll=0.02, on_event=on_event)
    assert [run.mode for run in bank.runs("risk-scoring")] == ["incremental", "full"]


def test_a_negative_time_is_refused(bank):
    with pytest.raises(ow.InvalidError, match="poll must be"):
        bank.schedule([RiskScoring], poll=-1)
