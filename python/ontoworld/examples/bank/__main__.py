"""The story that `onto demo` tells. Every figure that it prints is read back from the store."""

import tempfile
import textwrap
import time
from pathlib import Path

import ontoworld as ow
from ontoworld.examples.bank import data
from ontoworld.examples.bank.transforms import ModelTraining, RiskReporting, RiskScoring, Segmentation

CUSTOMERS = 2_000
TRANSFORMS = [RiskReporting, RiskScoring, Segmentation, ModelTraining]


@ow.WorldTransform(name="faulty-scoring")
class FaultyScoring:
    """Writes a score that the schema forbids, after two good ones."""

    scores = ow.Output("Customer", properties=["risk_score"])

    def compute(self, ctx: ow.TransformContext) -> None:
        for key, score in (("c1", 10.0), ("c2", 20.0), ("c3", 101.0)):
            ctx.update(self.scores, key, {"risk_score": score})


def tell(folder: Path) -> None:
    """Builds the world `bank` in a store in this folder, printing each step."""
    world = ow.connect(folder).create_world("bank")
    main = world.branch("main")

    print("1. Load")
    data.load(main, CUSTOMERS)
    say(f"{count(main, 'Customer'):,} customers and {count(main, 'Transaction'):,} transactions, in one commit")

    print("2. Score: four transforms, ordered by what they read, land as one step")
    run_stale(main)
    say(f"{main.metric('high_risk_customers')} customers are high risk, with {count(main, 'RiskAlert')} alerts")

    print("3. A faulty transform is rejected")
    before = main.head.id
    result = main.run(FaultyScoring)
    say(f"{result.status}: {result.error}")
    branches = ", ".join(branch.name for branch in world.branches())
    say(f"main was at {before[:8]} and is at {main.head.id[:8]}; branches: {branches}")

    print("4. Branch, edit, diff and merge")
    review = world.create_branch("review", source="main")
    review.sql("""
        UPDATE Customer SET credit_rating = 'CCC'
        WHERE id IN (SELECT id FROM Customer ORDER BY risk_score, id LIMIT 3)
    """)
    main.sql("UPDATE Customer SET name = 'Ada Byron' WHERE id = 'c0'")
    for cell in world.diff(before, "review").to_arrow().to_pylist():
        say(f"review: {cell['type']} {cell['key']} {cell['property']}: {cell['old']} -> {cell['new']}")
    merge = world.merge("review", into="main")
    say(f"merged beside a change made on main, with {len(merge.conflicts)} conflicts")

    print("5. Run again: only what the edits reach is recomputed")
    run_stale(main)

    print("6. What if every transfer in EMEA were three times as large?")
    scenario = world.create_scenario("emea", source="main", description="EMEA transfers tripled")
    scenario.sql("""
        UPDATE Transaction SET amount = amount * 3
        WHERE type = 'transfer' AND customer_id IN (SELECT id FROM Customer WHERE region = 'EMEA')
    """)
    for result in scenario.run_all(TRANSFORMS):
        result.raise_for_status()
    for name, metric in scenario.compare().metrics.items():
        say(f"{name}: {metric.before} -> {metric.after}")
    say(f"that is on the branch {scenario.name}; main still has {main.metric('high_risk_customers')} at high risk")


def run_stale(branch: ow.Branch) -> None:
    started = time.perf_counter()
    results = branch.run_all(TRANSFORMS)
    seconds = time.perf_counter() - started
    for result in results:
        result.raise_for_status()
        say(f"{result.name:<16}{result.mode:<13}{result.processed_count:>6,} computed")
    say(f"in {seconds:.2f} s")


def count(branch: ow.Branch, entity_type: str) -> int:
    return int(branch.sql(f"SELECT count(*) FROM {entity_type}")[0][0].as_py())


def say(text: str) -> None:
    print(textwrap.indent(text, "   "), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        tell(Path(scratch))
