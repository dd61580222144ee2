from contextlib import contextmanager

import pytest

from ontoworld.examples.bank import data
from ontoworld.examples.bank.transforms import ModelTraining

CUSTOMERS = 40


@pytest.fixture
def bank(main):
    """`main` with a small bank and its risk model, not yet scored."""
    data.load(main, CUSTOMERS)
    main.run(ModelTraining).raise_for_status()
    return main


@pytest.fixture
def unchanged(world):
    """A block in which no branch may move, appear or disappear."""

    @contextmanager
    def block():
        before = {branch.name: branch.head.id for branch in world.branches()}
        yield
        assert {branch.name: branch.head.id for branch in world.branches()} == before

    return block
