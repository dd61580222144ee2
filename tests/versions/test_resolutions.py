"""Settling conflicts one by one, and trying a merge without landing it."""

import json

import pytest

import ontoworld as ow
from shop import column, put, schema_with


@pytest.fixture
def conflicts(world, shop):
    """`dev` and `main` disagree on every customer's visits."""
    dev = world.create_branch("dev")
    dev.sql("UPDATE Customer SET visits = 10")
    shop.sql("UPDATE Customer SET visits = 20")
    return {conflict.key: conflict for conflict in world.merge("dev").conflicts}


def test_each_conflict_takes_its_own_answer(world, shop, conflicts):
    answers = [conflicts["a"].use_source(), conflicts["b"].use_target(), conflicts["c"].use(15)]
    result = world.merge("dev", resolutions=answers, message="Settled")
    assert (result.resolved, result.commit.message) == (3, "Settled")
    assert column(shop, "visits") == {"a": 10, "b": 20, "c": 15}


def test_unanswered_conflicts_still_stop_the_merge(world, shop, conflicts):
    result = world.merge("dev", resolutions=[conflicts["a"].use_source()])
    assert not result
    assert [conflict.key for conflict in result.conflicts] == ["b", "c"]
    assert shop.get("Customer", "a")["visits"] == 20
    with pytest.raises(ow.ConflictError, match="(?s)2 conflicts.*Customer 'b', visits"):
        result.raise_for_conflicts()


def test_the_strategy_settles_what_the_answers_leave(world, shop, conflicts):
    world.merge("dev", strategy="source_wins", resolutions=[conflicts["b"].use(None)])
    assert column(shop, "visits") == {"a": 10, "b": None, "c": 10}


def test_a_value_of_the_wrong_type_is_refused(world, conflicts):
    with pytest.raises(ow.ValidationError, match="many"):
        world.merge("dev", strategy="source_wins", resolutions=[conflicts["a"].use("many")])


def test_an_answer_to_no_conflict_is_refused(world, conflicts):
    with pytest.raises(ow.OntoError, match="typo"):
        world.merge("dev", strategy="source_wins", resolutions=[ow.Resolution("Customer", "typo", "visits", "target")])


def test_a_dry_run_reports_the_changes_and_lands_nothing(world, shop, conflicts):
    before = shop.head
    result = world.merge("dev", strategy="source_wins", dry_run=True)
    assert (result.merged, result.commit, result.changes["Customer"].modified) == (True, None, 3)
    assert shop.head == before


def test_a_merge_can_be_tied_to_the_commit_that_was_reviewed(world, conflicts):
    dev = world.branch("dev")
    reviewed = dev.head
    put(dev, "late")
    with pytest.raises(ow.ConflictError):
        world.merge("dev", strategy="source_wins", expected_source=reviewed.id)
    assert world.merge("dev", strategy="source_wins", expected_source=dev.head.id).merged


def test_mistyped_options_are_refused(world, conflicts):
    with pytest.raises(ow.InvalidError, match="source_wins"):
        world.merge("dev", strategy="theirs")
    with pytest.raises(ow.InvalidError, match="dry_run"):
        world.merge("dev", strategy="source_wins", dryrun=True)


def test_answers_can_come_from_a_file(world, shop, conflicts, tmp_path):
    answers = {"a": {"take": "source"}, "b": {"take": "target"}, "c": {"value": 15}}
    path = tmp_path / "answers.json"
    path.write_text(
        json.dumps([{"type": "Customer", "key": key, "property": "visits", **answers[key]} for key in answers])
    )
    assert world.merge("dev", resolutions=path).merged
    assert column(shop, "visits") == {"a": 10, "b": 20, "c": 15}


def test_two_conflicts_on_one_definition_each_take_their_own_answer(world, shop):
    world.create_branch("dev").apply_schema(schema_with(score={"type": "float", "min": 0, "max": 10}))
    shop.apply_schema(schema_with(score={"type": "float", "min": -1, "max": 20}))
    on_min, on_max = world.merge("dev").conflicts
    answers = [on_min.use_source(), on_max.use_target()]
    with pytest.raises(ow.InvalidError, match="Customer, score matches no conflict"):
        world.merge("dev", resolutions=[*answers, on_max.use_source()])
    assert world.merge("dev", resolutions=answers).merged
    assert shop.schema()["entity"]["Customer"]["properties"]["score"] == {"type": "float", "min": 0, "max": 20}


def test_an_answer_that_another_makes_needless_is_accepted(world, shop):
    dev = world.create_branch("dev")
    dev.apply_schema(schema_with(visits=None), allow_drop=True)
    dev.apply_schema(schema_with(visits="string"))
    put(shop, "b", visits=9)
    listed = world.merge("dev").conflicts
    assert [conflict.kind for conflict in listed] == ["drop_modify", "schema"]
    assert world.merge("dev", resolutions=[conflict.use_source() for conflict in listed]).merged
    assert shop.schema() == dev.schema()
