"""What results show when printed, and in a notebook."""

from xml.etree import ElementTree

import ontoworld as ow


def table_of(result):
    """The rows of the first table in a result's HTML, which must be well formed."""
    table = ElementTree.fromstring(result._repr_html_()).find("table")
    return [[cell.text for cell in row] for row in table.iter("tr")]


def test_a_diff_shows_its_first_cells(shop):
    shop.sql("UPDATE Customer SET visits = 2 WHERE id = 'a'")
    assert str(shop.world.diff("main~1", "main")).splitlines() == [
        "Customer: 0 added, 1 modified, 0 deleted",
        "type      key  change    property  old  new",
        "Customer  a    modified  visits    1    2",
    ]
    assert str(shop.world.diff("main", "main")) == "No differences."

    tried = shop.load("Customer", {"id": [f"n{number}" for number in range(500)], "visits": [1] * 500}, dry_run=True)
    assert "dry run" in str(tried) and "500 added" in str(tried) and "to_arrow()" in str(tried)
    assert len(table_of(tried)) == 21


def test_data_stays_text(shop):
    key = "<script>&\x1b[2J"
    tried = shop.load("Customer", {"id": [key], "visits": [1]}, dry_run=True)
    assert "\x1b" not in str(tried)
    assert table_of(tried)[1][1] == r"<script>&\x1b[2J"


def test_a_merge_shows_its_conflicts_or_its_commit(shop):
    shop.world.create_branch("fix").sql("UPDATE Customer SET visits = 2 WHERE id = 'a'")
    assert "Nothing was committed" in str(shop.world.merge("fix", dry_run=True))
    shop.sql("UPDATE Customer SET visits = 3 WHERE id = 'a'")
    assert table_of(shop.world.merge("fix"))[1:] == [["cell", "Customer", "a", "visits", "1", "2", "3"]]
    assert str(shop.world.merge("fix", strategy="source_wins")).startswith(f"Committed {shop.head.short_id}")


def test_a_comparison_shows_its_metrics(shop):
    shop.apply_schema({**shop.schema(), "metric": {"visits": {"sql": "SELECT sum(visits) FROM Customer"}}})
    plan = shop.world.create_scenario("busy")
    plan.sql("UPDATE Customer SET visits = 2")
    assert table_of(plan.compare()) == [["metric", "before", "after"], ["visits", "3", "6"]]


def test_a_failed_run_shows_the_line_that_failed(shop):
    @ow.WorldTransform()
    class Divides:
        customers = ow.Input("Customer")
        visits = ow.Output("Customer", properties=["visits"])

        def compute(self, ctx):
            ctx.update(self.visits, "a", {"visits": 1 // 0})

    result = shop.run(Divides)
    assert "1 // 0" in str(result)
    assert "1 // 0" in ElementTree.fromstring(result._repr_html_()).findtext("pre")
