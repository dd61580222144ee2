"""Applying a counterfactual branch with the server's transforms."""

from grpc_api.generated import fails

NAMING = """
from onto_transform import Input, Output, WorldTransform

@WorldTransform(name="naming", max_change_ratio=1.0)
class Naming:
    customers = Input("Customer", properties=["score"])
    names = Output("Customer", properties=["name"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            ctx.update(self.names, customer.id, {"name": str(100 // customer.score)})
"""


def test_the_merge_and_its_runs_land_together_and_once(own_server, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/naming.py").write_text(NAMING)
    _, api = own_server("--transforms", f"own={tmp_path / 'code'}")
    api.CreateCounterfactualBranch(name="plan", source="main")
    apply = {"name": "plan", "recompute": True, "idempotency_key": "apply"}

    api.put("a", branch="whatif-plan", score=0)
    with fails("FAILED_PRECONDITION", "ZeroDivisionError"):
        api.ApplyCounterfactualBranch(**apply)
    assert api.customers() == []

    api.put("a", branch="whatif-plan", score=4)
    applied = api.ApplyCounterfactualBranch(**apply)
    assert api.customers() == [("a", "25", 4)]
    assert [api.GetRun(id=run_id).transform for run_id in applied.run_ids] == ["naming"]
    log = api.log()
    again = api.ApplyCounterfactualBranch(**apply).merge
    assert (again.replayed, again.commit.id, api.log()) == (True, log[0], log)

    api.put("a", score=5)
    assert not api.RunTransforms(idempotency_key="run").replayed
    api.put("a", score=10)
    assert api.RunTransforms(idempotency_key="run").replayed
    assert api.customers() == [("a", "20", 10)]
