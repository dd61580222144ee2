"""The example bank, filled with the benchmark's data, for the parts that time its row-by-row transform."""

import ontoworld as ow
from bench.data import BATCH, HIGH, MEDIUM
from bench.job import Job
from ontoworld.examples.bank.data import SCHEMA
from ontoworld.examples.bank.transforms import RiskScoring

WEIGHTS = {"amount": 0.3, "frequency": 0.2, "large": 0.3, "credit": 0.2}


def loaded(job: Job) -> ow.World:
    world = ow.connect(job.root / "store").create_world("bank")
    main = world.branch("main")
    main.apply_schema(SCHEMA)
    with main.transaction("Load") as tx:
        tx.load("Customer", job.data / "customer.parquet")
        tx.load("Transaction", job.data / "txn.parquet")
        tx.upsert("RiskModel", {"id": "current", "weights": WEIGHTS, "thresholds": {"medium": MEDIUM, "high": HIGH}})
    return world


def scored(job: Job) -> ow.Branch:
    main = loaded(job).branch("main")
    main.run(RiskScoring).raise_for_status()
    return main


def downgrade(branch: ow.Branch, job: Job) -> None:
    with branch.transaction("Downgrade") as tx:
        for key in job.model.downgrade(BATCH):
            tx.update("Customer", key, {"credit_rating": "CCC"})


def check(branch: ow.Branch, job: Job) -> None:
    job.model.check_scores(branch.sql("SELECT id, risk_score, risk_level FROM Customer"), 0)
    alerted = branch.sql("SELECT source_id AS id FROM RiskAlert ORDER BY 1")
    assert alerted.equals(branch.sql("SELECT id FROM Customer WHERE risk_level = 'HIGH' ORDER BY 1"))
