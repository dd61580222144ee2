"""A transform that goes wrong says why, and leaves no trace but a line in the run history."""

import sys

import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform


def scoring(body, **settings):
    @WorldTransform(name="scoring", **settings)
    class Scoring:
        customers = Input("Customer", properties=["credit_rating"])
        scores = Output("Customer", properties=["risk_score"])
        alerts = Output("RiskAlert", relationship=True)
        compute = body

    return Scoring


def test_raising_halfway_shows_the_users_traceback(bank, unchanged):
    def divide(number):
        return 1 / (20 - number)

    def compute(self, ctx):
        for number, customer in enumerate(ctx.read(self.customers)):
            ctx.update(self.scores, customer.id, {"risk_score": divide(number)})

    with unchanged():
        result = bank.run(scoring(compute))
    assert (result.status, result.commit, result.error_code) == ("FAILED", None, "transform")
    assert "ZeroDivisionError" in result.error.splitlines()[0]
    assert "return 1 / (20 - number)" in result.error
    frames = [line for line in result.error.splitlines() if line.startswith("  File")]
    assert len(frames) == 2 and all(__file__ in frame for frame in frames)
    with pytest.raises(ow.TransformError, match="ZeroDivisionError"):
        result.raise_for_status()


def test_a_huge_error_is_not_copied_whole_to_every_other_result(bank):
    def compute(self, ctx):
        raise ValueError("start" + "x" * 1_000_000 + "end")

    @WorldTransform(name="reading")
    class Reading:
        scores = Input("Customer", properties=["risk_score"])

        def compute(self, ctx):
            pass

    results = bank.run_all([scoring(compute), Reading])
    assert [len(result.error) < 100_000 for result in results] == [True, True]
    assert all("ValueError: start" in result.error and result.error.endswith("end") for result in results)


def test_a_via_that_doubles_the_routes_at_each_input_is_refused(main):
    properties = {"id": "int", "boss": {"type": "int", "references": "Person"}}
    main.apply_schema({"entity": {"Person": {"properties": properties}}})
    chain = {f"step{n}": Input("Person", via=f"step{n - 1}" if n else "boss") for n in range(10)}
    chained = WorldTransform(per="Person")(type("Chained", (), {**chain, "compute": lambda self, ctx: None}))
    with pytest.raises(ow.TransformError, match="more than 256 routes"):
        main.graph([chained])


def test_a_score_of_101_is_refused_by_name(bank, unchanged):
    def compute(self, ctx):
        ctx.update(self.scores, "c1", {"risk_score": 50})
        ctx.update(self.scores, "c2", {"risk_score": 101})

    with unchanged():
        result = bank.run(scoring(compute))
    assert (result.status, result.error_code) == ("FAILED", "validation")
    assert all(part in result.error for part in ("risk_score", "c2", "101"))


@pytest.mark.parametrize(
    "mistake, named",
    [
        (lambda self, ctx: ctx.read(self.customers).first().region, "region"),
        (lambda self, ctx: getattr(ctx.read(self.customers).first(), "region", None), "region"),
        (lambda self, ctx: ctx.read(self.customers).first().get("region"), "region"),
        (lambda self, ctx: ctx.read(self.customers).first().credit_ratng, "credit_rating"),
        (lambda self, ctx: ctx.read(self.customers).filter(region="EMEA"), "region"),
        (lambda self, ctx: ctx.read(self.customers).to_numpy("region"), "region"),
        (lambda self, ctx: ctx.read(self.scores), "self.customers"),
        (lambda self, ctx: ctx.read(Input("Transaction")), "not a declared Input"),
        (lambda self, ctx: ctx.read_entity("Transaction", "t1"), "Transaction"),
        (lambda self, ctx: ctx.sql("SELECT region FROM Customer"), "region"),
        (lambda self, ctx: ctx.update(self.scores, "c1", {"segment": "x"}), "segment"),
        (lambda self, ctx: ctx.update(self.scores, "c1", {"risk_score": "high"}), "risk_score"),
        (lambda self, ctx: ctx.update(self.scores, "nobody", {"risk_score": 1.0}), "nobody"),
        (lambda self, ctx: ctx.update(self.customers, "c1", {}), "self.scores"),
        (lambda self, ctx: ctx.create_relationship(self.alerts, {"source_id": "nobody", "target_id": "a"}), "nobody"),
        (lambda self, ctx: sys.exit(3), "SystemExit"),
        (lambda self, ctx: (yield), "yield"),
    ],
)
def test_mistakes_are_named(bank, unchanged, mistake, named):
    with unchanged():
        result = bank.run(scoring(mistake))
    assert result.status == "FAILED"
    assert named in result.error.splitlines()[0] + result.error.splitlines()[-1]


def test_async_compute_does_not_pass_for_success(bank):
    async def compute(self, ctx):
        ctx.update(self.scores, "c1", {"risk_score": 1.0})

    assert "without async" in bank.run(scoring(compute)).error


def test_a_context_kept_past_its_run_refuses_writes(bank):
    kept = []
    bank.run(scoring(lambda self, ctx: kept.append((self, ctx)))).raise_for_status()
    transform, ctx = kept[0]
    with pytest.raises(ow.OntoError):
        ctx.update(transform.scores, "c1", {"risk_score": 1.0})


@pytest.mark.parametrize(
    "declare",
    [
        lambda: WorldTransform(type("Bare", (), {})),
        lambda: WorldTransform(name="x")(type("NoCompute", (), {})),
        lambda: WorldTransform(name="x", version=2),
        lambda: Input("Customer", properties=[1]),
        lambda: Output(None),
    ],
)
def test_wrong_declarations_fail_where_they_are_written(declare):
    with pytest.raises(ow.TransformError):
        declare()


def test_what_is_no_transform_or_no_option_is_refused(bank):
    idle = scoring(lambda self, ctx: None)
    with pytest.raises(ow.TransformError, match="WorldTransform"):
        bank.run(object)
    with pytest.raises(TypeError, match="dryrun"):
        bank.run(idle, dryrun=True)
    with pytest.raises(ow.InvalidError, match="workers"):
        bank.run(idle, workers=0)
    with pytest.raises(ow.InvalidError, match="property_level"):
        bank.run(idle, on_conflict="merge")


def test_the_change_ratio_stops_a_runaway_delete(bank, unchanged):
    @WorldTransform(name="purge")
    class Purge:
        old = Input("Transaction", properties=[])
        gone = Output("Transaction", properties=["amount"])

        def compute(self, ctx):
            for transaction in ctx.read(self.old):
                ctx.delete(self.gone, transaction.id)

    with unchanged():
        result = bank.run(Purge)
    assert result.status == "FAILED" and "max_change_ratio" in result.error
    assert bank.run(Purge, max_change_ratio=1).changes["Transaction"].deleted == 400


def test_history_has_each_run_with_its_error_and_output(bank, capsys):
    def good(self, ctx):
        print("scoring one")
        ctx.update(self.scores, "c1", {"risk_score": 1.0})

    def bad(self, ctx):
        print("about to fail", file=sys.stderr)
        raise ValueError("no luck")

    landed = bank.run(scoring(good, version="2.1"))
    bank.run(scoring(bad))
    failure, success = bank.runs("scoring")
    assert (failure.status, failure.output, failure.commit) == ("FAILED", "about to fail\n", None)
    assert "no luck" in failure.error
    assert (success.id, success.output, success.modified) == (landed.run_id, "scoring one\n", 1)
    assert success.commit == landed.commit.id
    assert (landed.commit.run.id, landed.commit.run.version) == (landed.run_id, "2.1")
    assert capsys.readouterr() == ("scoring one\n", "about to fail\n")


def test_a_dry_run_shows_the_diff_and_lands_nothing(bank, unchanged):
    transform = scoring(lambda self, ctx: ctx.update(self.scores, "c1", {"risk_score": 7.5}))
    with unchanged():
        result = bank.run(transform, dry_run=True)
    (cell,) = result.diff.to_arrow().to_pylist()
    assert (result.commit, cell["key"], cell["old"], cell["new"]) == (None, "c1", None, "7.5")
    assert bank.run(transform).mode == "full"


def test_the_command_takes_an_infinite_change_ratio(shop, onto, tmp_path):
    (tmp_path / "purge.py").write_text(
        "from onto_transform import *\n"
        "@WorldTransform(max_change_ratio=0)\n"
        "class Rename:\n"
        "    old, new = Input('Customer', properties=[]), Output('Customer', properties=['name'])\n"
        "    def compute(self, ctx):\n"
        "        for customer in ctx.read(self.old):\n"
        "            ctx.update(self.new, customer.id, {'name': 'x'})\n"
    )
    onto("run", "purge.py", status=1)
    onto("run", "purge.py", "--max-change-ratio", "inf")
    assert set(shop.sql("SELECT name FROM Customer")["name"].to_pylist()) == {"x"}
