"""Made-up customers, transactions and past cases. The same seed gives the same data."""

from pathlib import Path

import numpy as np
import pyarrow as pa

import ontoworld as ow

SCHEMA = Path(__file__).with_name("schema.toml")
RATINGS = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC"]


def generate(customers: int, seed: int = 1) -> dict[str, pa.Table]:
    """A table for each type that is loaded, with ten transactions a customer on average."""
    random = np.random.default_rng(seed)
    ids = np.array([f"c{number}" for number in range(customers)])
    # A few customers are far busier than the rest, and move larger sums.
    activity = random.lognormal(0, 0.9, customers)
    owners = random.choice(customers, size=customers * 10, p=activity / activity.sum())
    factors = random.random((500, 4))
    return {
        "Customer": pa.table(
            {
                "id": ids,
                "name": [f"Customer {number}" for number in range(customers)],
                "credit_rating": random.choice(RATINGS, customers),
                "region": random.choice(["AMER", "APAC", "EMEA"], customers),
            }
        ),
        "Transaction": pa.table(
            {
                "id": [f"t{number}" for number in range(len(owners))],
                "customer_id": ids[owners],
                "amount": (random.lognormal(7, 1.3, len(owners)) * np.sqrt(activity[owners])).round(2),
                "type": random.choice(["purchase", "transfer", "withdrawal"], len(owners)),
            }
        ),
        "PastCase": pa.table(
            {
                "id": np.arange(len(factors)),
                **dict(zip(("amount", "frequency", "large", "credit"), factors.T.round(3), strict=True)),
                "defaulted": factors @ [0.3, 0.2, 0.3, 0.2] + random.normal(0, 0.05, len(factors)) > 0.6,
            }
        ),
    }


def load(branch: ow.Branch, customers: int, seed: int = 1) -> None:
    """Gives a branch the bank's schema, then its data in one commit."""
    branch.apply_schema(SCHEMA)
    with branch.transaction("Load the bank") as tx:
        for entity_type, table in generate(customers, seed).items():
            tx.load(entity_type, table)
