"""Asks the question in a scenario, and leaves `main` as it was. Run it with `python examples/budget`."""

import tempfile
from pathlib import Path

import ontoworld as ow

HERE = Path(__file__).parent


def ask(folder: Path) -> None:
    """Builds the world `marketing` in a store in this folder, and prints each metric before and after."""
    world = ow.connect(folder).create_world("marketing")
    main = world.branch("main")
    main.apply_schema(HERE / "schema.toml")
    main.load("Campaign", HERE / "campaigns.csv")
    for result in main.run_all(HERE):
        result.raise_for_status()

    plan = world.create_scenario("budget", source="main", description="Budget up 10%")
    plan.sql("UPDATE Campaign SET budget = budget * 1.1")
    for result in plan.run_all(HERE):
        result.raise_for_status()

    print("If the budget rises 10%:")
    for name, metric in plan.compare().metrics.items():
        print(f"  {name:<18}{metric.before:>12,.0f} -> {metric.after:>12,.0f}  {metric.after / metric.before - 1:+.1%}")
    plan.discard()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ask(Path(scratch))
