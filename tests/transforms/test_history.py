"""Looking back: the status of transforms at any ref, and one past run."""

import pytest

import ontoworld as ow
from ontoworld.examples.bank.transforms import ModelTraining


def test_status_and_graph_at_an_earlier_ref(world, bank):
    assert [world.at(ref).transform_status(ModelTraining)[0].stale for ref in ("main~1", "main")] == [True, False]
    assert world.at("main~1").graph(ModelTraining).order == ["model-training"]


def test_one_run_by_the_start_of_its_id(bank):
    (run,) = bank.runs()
    assert bank.run_record(run.id[:8]) == run
    with pytest.raises(ow.NotFoundError, match="does not name one run"):
        bank.run_record("nonesuch")
