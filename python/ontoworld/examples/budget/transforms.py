"""Forecasts each campaign's sales from its budget."""

from onto_transform import Input, Output, TransformContext, WorldTransform


# Campaigns are all that this world holds, so a run may rightly overwrite every entity.
@WorldTransform(name="forecast", per="Campaign", max_change_ratio=1.0)
class Forecast:
    """Sales grow with the budget, but by less and less."""

    campaigns = Input("Campaign", properties=["budget", "last_budget", "last_sales", "elasticity"])
    forecasts = Output("Campaign", properties=["expected_sales"])

    def compute(self, ctx: TransformContext) -> None:
        for campaign in ctx.read(self.campaigns):
            sales = campaign.last_sales * (campaign.budget / campaign.last_budget) ** campaign.elasticity
            ctx.update(self.forecasts, campaign.id, {"expected_sales": round(sales, 2)})
