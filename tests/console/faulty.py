"""A transform that always fails, for a server to host."""

import ontoworld as ow


@ow.WorldTransform(name="forecast")
class Forecast:
    campaigns = ow.Input("Campaign", properties=["budget"])
    forecasts = ow.Output("Campaign", properties=["expected_sales"])

    def compute(self, ctx):
        raise ValueError("the <b>model</b> is missing")
