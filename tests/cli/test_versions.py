"""Branches, diffs, merges and history from the command line."""

import json

import pytest


@pytest.fixture
def dev(bank, world):
    """A branch that adds, modifies and deletes."""
    branch = world.create_branch("dev")
    with branch.transaction("Work") as tx:
        tx.update("Customer", "a", {"name": "", "score": None})
        tx.delete("Customer", "c")
        tx.upsert("Customer", {"id": "d", "name": "Di"})
        tx.update("Order", 1, {"total": "13"})
    return branch


@pytest.fixture
def rival(bank, dev):
    """The main branch, with three changes in conflict with `dev`."""
    with bank.transaction("Other work") as tx:
        tx.update("Customer", "a", {"name": "Anna"})
        tx.update("Customer", "c", {"score": 7})
        tx.update("Order", 1, {"total": "14"})
    return bank


def test_a_diff_has_a_line_for_each_entity(onto, dev):
    assert onto("diff", "main", "dev").stdout == (
        "Customer: 1 added, 1 modified, 1 deleted\n"
        '  ~ a  name: Ann → "", score: 10 → null\n'
        "  - c  name: 客户\n"
        "  + d  name: Di\n"
        "Order: 1 modified\n"
        "  ~ 1  total: 12.50 → 13.00\n"
    )
    assert onto("diff", "main", "dev", "--limit", "1").stdout.splitlines()[2:4] == [
        "  … and 2 more; raise --limit to see them",
        "Order: 1 modified",
    ]
    assert onto("diff", "main", "main").stdout == "No differences.\n"


def test_a_diff_as_json_has_the_cells_of_the_library(onto, dev, world):
    shown = onto("diff", "main", "dev", "--json").json()
    assert shown["cells"] == world.diff("main", "dev").to_arrow().to_pylist()
    assert onto("diff", "main", "dev", "--format", "json").json() == shown.pop("cells")
    assert onto("diff", "main", "dev", "--stat", "--json").json() == shown
    assert (shown["added"], shown["modified"], shown["deleted"]) == (1, 2, 1)


def test_conflicts_are_a_table_and_a_failure(onto, rival):
    outcome = onto("merge", "dev", status=1)
    heading, *conflicts = outcome.stdout.splitlines()
    assert [heading, *sorted(conflicts)] == [
        "conflict       type      key  property  base         source     target",
        'cell           Customer  a    name      Ann          ""         Anna',
        "cell           Order     1    total     12.50        13.00      14.00",
        "delete_modify  Customer  c              score: null  (deleted)  score: 7",
    ]
    assert outcome.stderr.startswith("error: 3 conflicts; main is unchanged\nhint: ")
    shown = onto("merge", "dev", "--json", status=1).json()
    assert (shown["merged"], {conflict["key"] for conflict in shown["conflicts"]}) == (False, {"a", "c", 1})


def test_conflicts_are_settled_one_by_one_in_a_file(onto, rival, tmp_path):
    onto("merge", "dev", "--save-conflicts", "answers.json", status=1)
    file = tmp_path / "answers.json"
    total, name, deletion = sorted(json.loads(file.read_text()), key=lambda entry: str(entry["key"]))
    file.write_text(json.dumps([{**name, "value": None}, {**deletion, "take": "target"}, total]))
    assert "1 conflict;" in onto("merge", "dev", "--resolutions", file, status=1).stderr
    assert "may hold answers" in onto("merge", "dev", "--save-conflicts", file, status=1).stderr

    file.write_text(file.read_text()[:-2] + ', "value": 1234567890123456789012.34}]')
    assert onto("merge", "dev", "--resolutions", file).stdout.endswith("3 conflicts settled.\n")
    assert (rival.get("Customer", "a")["name"], rival.get("Customer", "c")["score"]) == (None, 7)
    assert str(rival.get("Order", 1)["total"]) == "1234567890123456789012.34"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"type": "Order", "key": 1, "take": "mine"}]', "expected `source` or `target`"),
        ('[{"type": "Order", "key": 1, "tkae": "source"}]', "unknown field `tkae`"),
        ('[{"type": "Order", "key": 1, "take": "source", "value": 1}]', "entry 1: it has both"),
    ],
)
def test_a_faulty_resolutions_file_is_refused(onto, rival, tmp_path, text, message):
    (tmp_path / "answers.json").write_text(text)
    assert message in onto("merge", "dev", "--resolutions", "answers.json", status=1).stderr


def test_a_strategy_a_dry_run_and_a_second_merge(onto, rival):
    before = rival.head.id
    assert "This would change main:" in onto("merge", "dev", "--strategy", "source_wins", "--dry-run").stdout
    assert rival.head.id == before
    onto("--branch", "dev", "merge", "dev", "--into", "main", "--strategy", "source-wins", "-m", "Take dev")
    assert (rival.head.message, rival.get("Customer", "c")) == ("Take dev", None)
    assert onto("merge", "dev").stdout == "Nothing to do: main is up to date.\n"


def test_the_time_in_the_log_finds_its_commit(onto, dev):
    commit, time, *rest = onto("log", "dev", "-n", "1").stdout.splitlines()[1].split()
    assert " ".join(rest[1:]) == "Customer +1 ~1 -1, Order ~1 Work"
    assert onto("log", f"dev@{time}", "--json").json()[0]["id"] == dev.head.id
    assert onto("log", commit, "--json").json()[0]["id"] == dev.head.id


def test_cherry_pick_revert_restore_and_history(onto, bank, dev, recorded_author):
    kim, lee, max_ = map(recorded_author, ["kim", "lee", "max"])
    onto("release", "create", "v1")
    onto("cherry-pick", "dev", "--author", "kim")
    assert bank.get("Customer", "d") is not None
    onto("revert", "main", "--author", "lee")
    assert onto("diff", "v1").stdout == "No differences.\n"
    assert "+ d" in onto("restore", "dev", "--dry-run").stdout

    history = onto("history", "Customer", "d", "--json").json()
    assert [(entry["change"], entry["commit"]["author"]) for entry in history] == [("deleted", lee), ("added", kim)]
    onto("sql", "UPDATE Customer SET score = 1 WHERE id = 'a'", "--author", "max")
    blame = {
        line.split()[0]: line.split()[4] for line in onto("history", "Customer", "a", "--blame").stdout.splitlines()
    }
    assert (blame["name"], blame["score"]) == (lee, max_)
    onto("restore", "v1")
    assert bank.get("Customer", "a")["score"] == 10
    assert "in the history of main" in onto("history", "Customer", "nobody", status=1).stderr


def test_blame_shows_the_value_that_won_a_merge(onto, dev, rival):
    onto("merge", "dev", "--strategy", "source_wins")
    [total] = [cell for cell in onto("history", "Order", 1, "--blame", "--json").json() if cell["property"] == "total"]
    assert (total["value"], total["commit"]["id"]) == (13, dev.head.id)
    assert onto("history", "Order", 1, "-n", 2).stdout.splitlines()[1::2] == ["    total: 14.00", "    total: 13.00"]


def test_branches_and_releases(onto, bank):
    onto("branch", "create", "old", "--source", "main~1", "-d", "Before the data")
    assert [(b["name"], b["entities"]) for b in onto("branch", "list", "--json").json()] == [("main", 5), ("old", 0)]
    assert "Before the data" in onto("branch", "list").stdout
    onto("release", "create", "v1", "--source", "old")
    onto("branch", "delete", "old")
    onto("branch", "delete", "main", status=1)
    assert onto("release", "list").stdout.splitlines()[1].split()[::2][:2] == ["v1", "old"]
    onto("release", "delete", "v1")
    assert onto("release", "list", "--json").json() == []
