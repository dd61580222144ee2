"""Transforms, scenarios and upkeep from the command line."""

import pytest

TRANSFORMS = """\
from onto_transform import Input, Output, WorldTransform

@WorldTransform(name="scoring", per="Customer")
class Scoring:
    customers = Input("Customer", properties=["id"])
    orders = Input("Order")
    scores = Output("Customer", properties=["score"])

    def compute(self, ctx):
        print("scoring now")
        for customer in ctx.read(self.customers):
            total = sum(order.total for order in ctx.read(self.orders).filter(customer_id=customer.id))
            ctx.update(self.scores, customer.id, {"score": int(total)})

@WorldTransform(name="naming", max_change_ratio=1)
class Naming:
    customers = Input("Customer", properties=["score"])
    names = Output("Customer", properties=["name"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            ctx.update(self.names, customer.id, {"name": str(1 / (customer.score - 13))})
"""


@pytest.fixture
def code(bank, tmp_path):
    (tmp_path / "code.py").write_text(TRANSFORMS)
    return "code.py"


def test_run_status_and_runs(onto, bank, code):
    assert [line.split()[:2] for line in onto("status", code).stdout.splitlines()[1:]] == [
        ["scoring", "stale"],
        ["naming", "stale"],
    ]
    assert "~ a  score: 10 → 12" in onto("run", code, "--dry-run").stdout
    assert bank.get("Customer", "a")["score"] == 10

    assert [(run["transform"], run["mode"]) for run in onto("run", code, "--json").json()] == [
        ("scoring", "full"),
        ("naming", "full"),
    ]
    assert not any(status["stale"] for status in onto("status", code, "--json").json())
    bank.sql('UPDATE "Order" SET total = 20')
    assert onto("run", code, "scoring").stdout.splitlines()[1].split()[:4] == ["scoring", "SUCCESS", "incremental", "1"]

    latest = onto("runs", "--transform", "scoring").stdout.splitlines()[1].split()[0]
    assert onto("runs", latest).stdout.endswith("output\n  scoring now\n")


def test_a_failed_run_shows_the_users_traceback_once(onto, bank, code):
    bank.sql('UPDATE "Order" SET total = 13')
    before = bank.head.id
    outcome = onto("run", code, status=1)
    assert outcome.stderr.count("1 / (customer.score - 13)") == 1
    assert "error: naming: ZeroDivisionError" in outcome.stderr
    assert "rolled back, because 'naming' failed" in outcome.stdout
    assert bank.head.id == before


def test_graph(onto, code):
    assert [(edge["from"], edge["to"]) for edge in onto("graph", code, "--json").json()["edges"]] == [
        ("scoring", "naming")
    ]
    assert onto("graph", code, "--format", "dot").stdout.startswith("digraph")
    assert onto("graph", code, "--reaches", "Order.total").stdout.splitlines()[0] == "transforms  scoring, naming"


def test_a_scenario_from_start_to_end(onto, bank, code):
    onto("run", code)
    onto("whatif", "create", "big", "-d", "A larger order")
    onto("whatif", "create", "idle")
    onto("--branch", "whatif-big", "sql", 'UPDATE "Order" SET total = 99')
    onto("--branch", "whatif-big", "run", code)
    table = [line.split() for line in onto("whatif", "compare", "big", "idle").stdout.splitlines()]
    assert table[0] == ["measure", "baseline", "whatif-big", "whatif-idle"]
    assert ["scores[a].score", "12", "99", "12"] in table
    assert onto("whatif", "compare", "big", "--json").json()[0]["metrics"]["customers"] == {"before": 3, "after": 3}

    onto("whatif", "apply", "big", "--run", code)
    onto("whatif", "discard", "idle")
    assert bank.get("Customer", "a")["score"] == 99
    assert {s["name"]: s["status"] for s in onto("whatif", "list", "--all", "--json").json()} == {
        "big": "APPLIED",
        "idle": "DISCARDED",
    }


def test_quotas_and_suspension(onto, bank):
    quota = onto("quota", "set", "--storage-bytes", "1.5GiB", "--entities", "4", "--json").json()
    assert (quota["max_storage_bytes"], quota["max_entities"], quota["current_entities"]) == (3 * 2**29, 4, 5)
    assert onto("quota", "show").stdout.endswith("World test is SUSPENDED (over quota)\n")
    assert onto("quota", "set", "--entities", "none").stdout.endswith("World test is ACTIVE\n")

    onto("world", "suspend")
    onto("sql", "INSERT INTO Customer (id) VALUES ('z')", status=1)
    assert onto("world", "resume", "--json").json()["status"] == "ACTIVE"
    assert onto("world", "update", "-d", "Ours", "--json").json()["description"] == "Ours"
    onto("world", "limit", "1")
    onto("world", "create", "second", status=1)


def test_upkeep_keeps_the_data(onto, bank):
    before = onto("export", "Customer", "-").stdout
    onto("compact")
    onto("branch", "create", "scrap")
    onto("--branch", "scrap", "sql", "UPDATE Customer SET score = 0")
    onto("branch", "delete", "scrap")
    promised = onto("gc", "--keep", "30d", "--dry-run").stdout
    assert "1 unreachable commit," in promised
    assert onto("gc").stdout == promised.replace("Would free", "Freed")
    assert onto("gc").stdout == "There is nothing to free.\n"
    assert onto("verify").stdout.startswith("No faults.")
    assert onto("export", "Customer", "-").stdout == before


@pytest.mark.folder_only("only a folder has backups")
def test_a_backup_outlives_the_world(onto, bank):
    before = onto("export", "Customer", "-").stdout
    onto("backup", "copy")
    onto("world", "delete", "test", "--yes")
    assert onto("--store", "copy", "verify").stdout.startswith("No faults.")
    assert onto("--store", "copy", "export", "Customer", "-").stdout == before
