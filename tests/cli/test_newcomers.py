"""The habits that people bring from git, and the options that they know from Python."""

import pytest

SHARDED = """\
from onto_transform import Input, Output, WorldTransform

@WorldTransform(per="Customer")
class Sizes:
    customers = Input("Customer", properties=["name"])
    scores = Output("Customer", properties=["score"])

    def compute(self, ctx):
        print("shard of", len(ctx.read(self.customers)))
"""


@pytest.mark.parametrize(("word", "tip"), [("init", "--infer"), ("checkout", "--branch"), ("commit", "onto sql")])
def test_a_git_command_gets_a_tip(onto, word, tip):
    said = onto(word, status=2).stderr
    assert tip in said and "compact" not in said


def test_a_sql_write_can_be_tried(onto, bank):
    head = bank.head
    said = onto("sql", "UPDATE Customer SET score = 11 WHERE id = 'a'", "--dry-run").stdout
    assert "score: 10 → 11" in said and "dry run" in said
    refused = onto("sql", "DELETE FROM Customer WHERE id = 'a'", "--dry-run", status=1).stderr
    assert "Order.customer_id must not refer to what is deleted from Customer" in refused
    assert "Ann" in onto("sql", "SELECT name FROM Customer", "--dry-run").stdout
    assert bank.head == head


def test_a_merge_can_insist_on_what_was_reviewed(onto, bank):
    fix = bank.world.create_branch("fix")
    fix.sql("UPDATE Customer SET score = 1")
    reviewed, head = fix.head.id, bank.head.id
    fix.sql("UPDATE Customer SET score = 2")
    onto("merge", "fix", "--expected-source", reviewed, status=1)
    onto("merge", "fix", "--expected-target", reviewed, status=1)
    onto("merge", "fix", "--expected-source", fix.head.id, "--expected-target", head)
    assert bank.get("Customer", "a")["score"] == 2


def test_a_branch_lists_its_moves(onto, bank):
    assert [move["commit"] for move in onto("branch", "log", "--json").json()] == [each.id for each in bank.log()]
    assert onto("branch", "log", "main").stdout.splitlines()[1].startswith(bank.head.short_id)


def test_a_run_takes_a_shard_size(onto, bank, tmp_path):
    (tmp_path / "sizes.py").write_text(SHARDED)
    said = onto("run", "sizes.py", "--shard-size", "1", "--workers", "1", "--max-change-ratio", "1").stderr
    assert said.count("shard of 1") == 3
    onto("run", "sizes.py", "--shard-size", "0", status=2)
