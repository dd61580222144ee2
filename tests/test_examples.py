"""The examples and the demo, against figures worked out here."""

import csv
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from ontoworld.examples.bank import data
from ontoworld.testing import rows

EXAMPLES = Path(__file__).parent.parent / "examples"
CREDIT = dict(zip(data.RATINGS, [1, 0.9, 0.8, 0.6, 0.4, 0.2, 0.1], strict=True))


def assert_bank_is_right(main):
    weights = main.get("RiskModel", "current")["weights"]
    transactions, customers = rows(main, "Transaction"), rows(main, "Customer")
    for customer in customers:
        amounts = [row["amount"] for row in transactions if row["customer_id"] == customer["id"]]
        factors = {
            "amount": min(sum(amounts) / 100_000, 1),
            "frequency": min(len(amounts) / 100, 1),
            "large": min(sum(amount > 10_000 for amount in amounts) / 10, 1),
            "credit": 1 - CREDIT[customer["credit_rating"]],
        }
        score = 100 * sum(weights[name] * value for name, value in factors.items())
        assert customer["risk_score"] == pytest.approx(score, abs=0.0051)
        assert (customer["segment"] == "watch") == (customer["risk_level"] == "HIGH") == (customer["risk_score"] >= 60)
    high = {customer["id"] for customer in customers if customer["risk_level"] == "HIGH"}
    assert {link["source_id"] for link in rows(main, "RiskAlert")} == high
    assert main.count("Alert") == len(high)
    levels = Counter(customer["risk_level"] for customer in customers)
    assert {row["risk_level"]: row["customers"] for row in rows(main, "RiskReport")} == levels
    return high


def test_the_bank_in_full_and_after_an_edit(main):
    data.load(main, 300)
    order = [result.raise_for_status().name for result in main.run_all(EXAMPLES / "bank")]
    assert order[:2] == ["model-training", "risk-scoring"] and len(order) == 4
    high = assert_bank_is_right(main)

    reformed = min(high)
    main.sql("DELETE FROM Transaction WHERE customer_id = $id", id=reformed)
    stale = {status.transform for status in main.transform_status(EXAMPLES / "bank") if status.stale}
    assert stale == {"risk-scoring", "risk-reporting", "segmentation"}
    results = {result.name: result.raise_for_status() for result in main.run_all(EXAMPLES / "bank")}
    assert results["risk-scoring"].processed_count == results["segmentation"].processed_count == 1
    assert assert_bank_is_right(main) == high - {reformed}


def test_the_banks_graph(main):
    main.apply_schema(data.SCHEMA)
    graph = main.graph(EXAMPLES / "bank")
    assert {(edge.source, edge.target) for edge in graph.edges} == {
        ("model-training", "risk-scoring"),
        ("risk-scoring", "risk-reporting"),
        ("risk-scoring", "segmentation"),
    }
    assert set(graph.feeds("Customer.segment").transforms) == {"model-training", "risk-scoring", "segmentation"}
    assert "RiskReport.customers" in graph.reaches("Transaction.amount").properties


def test_the_budget_question():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "budget"], text=True)
    with open(EXAMPLES / "budget" / "campaigns.csv") as file:
        campaigns = list(csv.DictReader(file))
    before, after = (
        sum(
            int(c["last_sales"]) * (rise * int(c["budget"]) / int(c["last_budget"])) ** float(c["elasticity"])
            for c in campaigns
        )
        for rise in (1, 1.1)
    )
    assert f"sales {before:,.0f} -> {after:,.0f}" in " ".join(printed.split())


@pytest.mark.folder_only("the demo makes its own store")
def test_the_demo_fits_one_screen_and_can_keep_its_store(onto, tmp_path):
    story = onto("demo", "--keep", "kept").stdout
    assert len(story.splitlines()) <= 45
    assert all(part in story for part in ("FAILED", "risk_score", "-> CCC", "incremental", "whatif-emea"))
    onto("--store", tmp_path / "kept", "verify")
