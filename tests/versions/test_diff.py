"""A diff compares states, cell by cell."""

import random

import pytest

from shop import cells, put, remove, rows, schema_with


def test_a_diff_has_a_row_for_each_cell(world, shop):
    dev = world.create_branch("dev")
    put(dev, "a", name="", score=None)
    put(dev, "d", visits=4)
    remove(dev, "c")
    diff = world.diff("main", "dev")
    assert (diff.added, diff.modified, diff.deleted) == (1, 1, 1)
    assert diff.changes["Customer"].properties == {"name": 1, "score": 1}
    assert diff.to_arrow().column_names == ["type", "key", "change", "property", "old", "new"]
    assert set(cells(diff)) >= {
        ("Customer", "a", "modified", "name", "Ann", ""),
        ("Customer", "a", "modified", "score", "1.0", None),
        ("Customer", "d", "added", "visits", None, "4"),
        ("Customer", "c", "deleted", "name", "Cy", None),
    }
    assert {key for _, key, *_ in cells(diff)} == {"a", "c", "d"}


def test_an_entity_with_only_a_key_shows(world, shop):
    shop.load("Knows", {"source_id": ["a"], "target_id": ["b"]})
    assert {cell[:3] for cell in cells(world.diff("main~1", "main"))} == {("Knows", '["a","b"]', "added")}


def test_changes_that_were_undone_are_no_difference(world, shop):
    start = shop.head
    put(shop, "a", name="Other")
    put(shop, "d")
    put(shop, "a", name="Ann")
    remove(shop, "d")
    diff = world.diff(start, "main")
    assert not diff
    assert cells(diff) == []


def test_a_rename_or_a_new_default_edits_no_entity(world, shop):
    title, tier = {"type": "string", "renamed_from": "name"}, {"type": "int", "default": 3}
    shop.apply_schema(schema_with(name=None, title=title, tier=tier))
    diff = world.diff("main~1", "main")
    assert diff.modified == 0
    assert diff.schema_changes[:2] == ["renamed property Customer.name to title", "added property Customer.tier (int)"]


@pytest.mark.parametrize("seed", range(3))
def test_a_diff_of_any_two_commits_equals_a_comparison_of_their_rows(world, shop, seed):
    rng = random.Random(seed)
    branches = [shop, world.create_branch("dev")]
    commits = []
    for _ in range(20):
        branch = rng.choice(branches)
        with branch.transaction("Edit") as tx:
            for key in rng.sample("bcdefgh", 3):
                if rng.random() < 0.3 and tx.get("Customer", key):
                    tx.delete("Customer", key)
                else:
                    tx.upsert("Customer", {"id": key, rng.choice(["visits", "score"]): rng.choice([None, 1, 2])})
        if rng.random() < 0.25:
            source, target = rng.sample(branches, 2)
            world.merge(source, target, "source_wins")
        if rng.random() < 0.15:
            branch.compact()
        commits.append(branch.head)

    states = {commit: {row["id"]: row for row in rows(world.at(commit))} for commit in commits}
    for _ in range(30):
        first, second = rng.choices(commits, k=2)
        old, new = states[first], states[second]
        edits = {(key, name) for key in old.keys() & new for name in old[key] if old[key][name] != new[key][name]}
        diff = world.diff(first, second)
        assert (diff.added, diff.deleted) == (len(new.keys() - old), len(old.keys() - new))
        assert {(key, name) for _, key, change, name, *_ in cells(diff) if change == "modified"} == edits


def test_what_two_branches_added_under_one_name_is_compared_as_one(world, shop):
    schema = schema_with(note="string")
    schema["entity"]["Tag"] = {"properties": {"id": "int", "label": "string"}}
    dev = world.create_branch("dev")
    for branch in (shop, dev):
        branch.apply_schema(schema)
        put(branch, "a", note="same")
        branch.load("Tag", {"id": [1, 2], "label": ["same", branch.name]})
    put(shop, "b", note="only here")
    diff = world.diff("main", "dev")
    assert diff.schema_changes == []
    assert cells(diff) == [
        ("Customer", "b", "modified", "note", "only here", None),
        ("Tag", "2", "modified", "label", "main", "dev"),
    ]
