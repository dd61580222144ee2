"""Four transforms. Their order follows from what each reads and writes: see `onto graph examples/bank`."""

from onto_transform import Input, Output, TransformContext, WorldTransform

CREDIT_SCORES = {"AAA": 1.0, "AA": 0.9, "A": 0.8, "BBB": 0.6, "BB": 0.4, "B": 0.2, "CCC": 0.1, None: 0.5}
FACTORS = ("amount", "frequency", "large", "credit")


@WorldTransform(name="model-training", description="Weighs the risk factors by past defaults", schedule="0 1 * * 0")
class ModelTraining:
    """Works on whole columns, as NumPy arrays."""

    cases = Input("PastCase")
    model = Output("RiskModel", replace=True)

    def compute(self, ctx: TransformContext) -> None:
        cases = ctx.read(self.cases)
        defaulted = cases.to_numpy("defaulted")
        gaps = {}
        for factor in FACTORS:
            values = cases.to_numpy(factor)
            gaps[factor] = max(float(values[defaulted].mean() - values[~defaulted].mean()), 0.0)
        # Rounded down, so that the weights never add up to more than 1.
        weights = {factor: int(100 * gap / sum(gaps.values())) / 100 for factor, gap in gaps.items()}
        ctx.create(self.model, {"id": "current", "weights": weights, "thresholds": {"medium": 30.0, "high": 60.0}})


@WorldTransform(name="risk-scoring", description="Scores each customer's risk", schedule="0 2 * * *", per="Customer")
class RiskScoring:
    """A plain loop over rows. `per=` alone makes it incremental and parallel."""

    customers = Input("Customer", properties=["credit_rating"])
    transactions = Input("Transaction", properties=["customer_id", "amount"])
    model = Input("RiskModel")
    scores = Output("Customer", properties=["risk_score", "risk_level"])
    alerts = Output("RiskAlert", relationship=True)

    def compute(self, ctx: TransformContext) -> None:
        model = ctx.read(self.model).first()
        if model is None:
            raise LookupError("there is no risk model yet: run model-training first")
        by_amount, by_frequency, by_large, by_credit = (model.weights[factor] for factor in FACTORS)
        medium, high = model.thresholds["medium"], model.thresholds["high"]
        transactions = ctx.read(self.transactions)

        for customer in ctx.read(self.customers):
            key = customer.id
            own = transactions.filter(customer_id=key)
            total, large = 0.0, 0
            for transaction in own:
                amount = transaction.amount
                total += amount
                if amount > 10_000.0:
                    large += 1
            risk = (
                by_amount * min(total / 100_000, 1)
                + by_frequency * min(len(own) / 100, 1)
                + by_large * min(large / 10, 1)
                + by_credit * (1 - CREDIT_SCORES[customer.credit_rating])
            )
            score = round(100 * risk, 2)
            level = "HIGH" if score >= high else "MEDIUM" if score >= medium else "LOW"
            ctx.update(self.scores, key, {"risk_score": score, "risk_level": level})
            if level == "HIGH":
                alert = {"source_id": key, "target_id": f"alert-{key}", "alert_type": "HIGH_RISK", "score": score}
                ctx.create_relationship(self.alerts, alert)


@WorldTransform(name="risk-reporting", description="Counts the customers at each level of risk")
class RiskReporting:
    """One query over all customers. `replace=True` removes the row of a level that has emptied."""

    customers = Input("Customer", properties=["risk_score", "risk_level"])
    report = Output("RiskReport", replace=True)

    def compute(self, ctx: TransformContext) -> None:
        query = """
            SELECT risk_level, count(*) AS customers, round(avg(risk_score), 2) AS mean_score
            FROM Customer WHERE risk_level IS NOT NULL GROUP BY risk_level
        """
        ctx.write(self.report, ctx.sql(query))


@WorldTransform(name="segmentation", description="Groups customers by risk and spending", per="Customer")
class Segmentation:
    """SQL under `per=`: the query sees only the customers to recompute, and their transactions."""

    customers = Input("Customer", properties=["risk_level"])
    transactions = Input("Transaction", properties=["customer_id", "amount"])
    segments = Output("Customer", properties=["segment"])

    def compute(self, ctx: TransformContext) -> None:
        query = """
            SELECT c.id, CASE WHEN c.risk_level = 'HIGH' THEN 'watch'
                              WHEN sum(t.amount) >= 50000 THEN 'premium'
                              WHEN count(t.amount) = 0 THEN 'dormant'
                              ELSE 'standard' END AS segment
            FROM Customer c LEFT JOIN Transaction t ON t.customer_id = c.id
            GROUP BY c.id, c.risk_level
        """
        ctx.write(self.segments, ctx.sql(query))
