"""What an analyst does, in a real browser."""

import csv
import re
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from console.client import address
from serving import wait_for

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def open_menu(page, name):
    page.locator("summary", has_text=name).click()


def row(page, table, text):
    return page.locator(f"table.{table} tbody tr", has_text=text).locator("th, td")


def test_a_branch_is_reviewed_its_conflicts_settled_and_merged(browse, world, main):
    fix = world.create_branch("fix/prices", description="New prices")
    fix.sql("UPDATE Item SET price = price + 1")
    main.sql("UPDATE Item SET price = price * 3")
    main.sql("UPDATE Item SET name = 'Big anvil' WHERE id = 'a'")
    page = browse(address(world))
    follow(page, "fix/prices")
    follow(page, "Review")
    follow(page, "fix/prices")

    expect(row(page, "counts", "Item")).to_have_text(["Item", "–", "3", "–", "price 3"])
    expect(row(page, "diff", "10.0")).to_have_text(["a", "price", "10.0", "11.0 +10.0%"])
    expect(page.locator("table.diff")).not_to_contain_text("anvil")
    a, b, c = (page.get_by_role("group", name=f"Item {key} ") for key in "abc")
    expect(a.locator(".value")).to_have_text(["10.0", "11.0", "30.0"])
    press(page, "All from target")
    a.get_by_label("Source").check()
    c.get_by_label("The other value").fill("7.25")
    page.get_by_label("Commit message").fill("Take the new prices")
    press(page, "Merge into main")

    expect(page.get_by_role("status")).to_have_text("Merged fix/prices into main.")
    assert main.sql("SELECT price FROM Item ORDER BY id")["price"].to_pylist() == [11.0, 7.5, 7.25]
    assert (main.head.message, main.head.author) == ("Take the new prices", "ada")
    assert main.get("Item", "a")["name"] == "Big anvil"


@pytest.mark.parametrize("moved", ["fix", "main"])
def test_a_merge_is_refused_if_either_side_moved_after_the_review(browse, world, main, moved):
    world.create_branch("fix").sql("UPDATE Item SET price = 11 WHERE id = 'a'")
    page = browse(address(world, "/review", branch="fix"), refusals=[409])
    world.branch(moved).sql("UPDATE Item SET stock = 0 WHERE id = 'b'")
    head = main.head.id
    press(page, "Merge into main")

    expect(page.get_by_role("alert")).to_contain_text(f"Nothing was merged. {moved} has moved from")
    assert main.head.id == head
    follow(page, "Review the latest")
    press(page, "Merge into main")
    expect(page.get_by_role("status")).to_contain_text("Merged")
    assert (main.get("Item", "a")["price"], main.get("Item", "b")["stock"]) == (11, 0)


def test_a_scenario_moves_a_metric_and_is_applied(browse, store):
    world = store.world("marketing")
    main = world.branch("main")
    page = browse(address(world, "/transforms"))
    expect(page.locator(".node")).to_contain_text("Stale")
    press(page, "Run now: forecast")
    expect(page.locator(".node")).to_contain_text("Fresh")
    before = main.metric("sales")

    follow(page, "Scenarios")
    page.get_by_label("Name").fill("more")
    press(page, "Create scenario")
    follow(page, "Edit values")
    open_menu(page, "Change values")
    form = page.locator(".menu[open]")
    form.locator("[name=property]").select_option("budget")
    form.locator("[name=how]").select_option("percent")
    form.get_by_label("Amount").fill("10")
    press(page, "Change 6 entities")
    follow(page, "newsletter")
    page.get_by_label("budget", exact=True).fill("9000")
    press(page, "Save changes")
    follow(page, "See its metrics")
    expect(row(page, "metrics", re.compile(r"^budget"))).to_have_text(["budget", "353,000.0", "388,500.0", "+10.1%"])
    expect(row(page, "metrics", re.compile(r"^sales\d")).last).to_have_text("same")

    press(page, "Recompute")
    expect(page.get_by_role("status")).to_have_text("Ran forecast.")
    campaigns = world.branch("whatif-more").sql("SELECT * FROM Campaign").to_pylist()
    after = round(sum(c["last_sales"] * (c["budget"] / c["last_budget"]) ** c["elasticity"] for c in campaigns))
    figures = ["sales", f"{before:,.1f}", f"{after:,.1f}", f"{after / before - 1:+.1%}"]
    expect(row(page, "metrics", re.compile(r"^sales\d"))).to_have_text(figures)
    bars = page.get_by_role("figure", name="sales", exact=True).locator("rect")
    assert bars.first.bounding_box()["width"] / bars.last.bounding_box()["width"] == pytest.approx(before / after, 1e-3)
    assert main.metric("sales") == before

    open_menu(page, "Apply")
    press(page, "Apply to main")
    expect(page.get_by_role("status")).to_contain_text("Merged")
    assert (main.metric("sales"), world.scenario("more").status) == (after, "APPLIED")


def test_a_scenario_is_discarded(browse, world):
    world.create_scenario("idle")
    page = browse(address(world, "/scenario", name="idle"))
    open_menu(page, "Discard")
    press(page, "Discard scenario")
    expect(page.get_by_role("status")).to_have_text("Discarded idle.")
    assert world.scenario("idle").status == "DISCARDED"


def test_travel_back_in_time(browse, world, main):
    # The browser's control has whole seconds.
    then = (main.head.time + timedelta(seconds=1)).astimezone(UTC).replace(microsecond=0)
    wait_for(lambda: datetime.now(UTC) > then, "the next second")
    with main.transaction("Double a price") as tx:
        tx.update("Item", "a", {"price": 20.0})
    page = browse(address(world, "/data", type="Item"))
    expect(row(page, "grid", "Anvil")).to_have_text(["a", "Anvil", "20.0", "5"])

    open_menu(page, "Version:")
    page.get_by_label("As of").fill(then.strftime("%Y-%m-%dT%H:%M:%S").removesuffix(":00"))
    press(page, "View")
    expect(row(page, "grid", "Anvil")).to_have_text(["a", "Anvil", "10.0", "5"])
    expect(page.locator(".notice")).to_contain_text("Open the shop")
    follow(page, "a")
    expect(row(page, "record", "price").nth(1)).to_have_text("10.0")

    open_menu(page, "Version:")
    follow(page, "main")
    open_menu(page, "of price")
    expect(page.locator(".past[open] .value")).to_have_text(["20.0", "10.0"])
    expect(page.locator("table.grid tbody td")).to_have_text(["1", "a"])


def test_a_reader_cannot_merge(browse, world, main):
    world.create_branch("fix").sql("UPDATE Item SET price = 11 WHERE id = 'a'")
    head = main.head.id
    page = browse(address(world, "/review", branch="fix"), role="reader", refusals=[403])
    expect(row(page, "diff", "price")).to_contain_text(["10.0", "11.0"])
    expect(page.get_by_role("button", name="Merge into main")).to_be_disabled()
    expect(page.locator("#merge")).to_contain_text("Merging needs the writer role")

    page.locator("#merge fieldset").evaluate("fieldset => fieldset.disabled = false")
    press(page, "Merge into main")
    expect(page.get_by_role("heading", name="Not allowed")).to_be_visible()
    assert main.head.id == head


def test_markup_shows_as_text(browse, world, main):
    branch = world.create_branch("<i>fix", description=f"description {MARKUP}")
    with branch.transaction(f"message {MARKUP}") as tx:
        tx.update("Item", "a", {"name": f"value {MARKUP}"})
    main.sql("UPDATE Item SET name = 'Other' WHERE id = 'a'")
    page = browse("/")
    for path, shown in [
        (address(world), ["description", "message"]),
        (address(world, "/reviews"), ["description"]),
        (address(world, "/review", branch=branch.name), ["description", "message", "value"]),
        (address(world, "/commit", id=branch.head.id), ["message", "value"]),
        (address(world, "/data", at=branch.name), ["value"]),
        (address(world, "/entity", at=branch.head.id, type="Item", key="a"), ["message", "value"]),
        (address(world, "/sql", at=branch.name, q="SELECT name FROM Item -- </textarea><i>"), ["value"]),
    ]:
        page.goto(path)
        for what in shown:
            expect(page.locator("main")).to_contain_text(f"{what} {MARKUP}")
        expect(page.locator("main :is(img, script, i)")).to_have_count(0)
    page.goto(address(world, "/entity", at=branch.name, type="Item", key="a"))
    expect(page.get_by_label("name", exact=True)).to_have_value(f"value {MARKUP}")


def test_a_commit_is_released_and_reverted_past_a_later_change(browse, world, main):
    main.sql("UPDATE Item SET price = 0")
    mistake = main.head.id
    main.sql("UPDATE Item SET price = 1 WHERE id = 'b'")
    page = browse(address(world, "/commit", id=mistake), refusals=[409])
    open_menu(page, "Release")
    page.get_by_label("Name").fill("v1")
    press(page, "Create release")
    expect(page.get_by_role("status")).to_have_text("Released as v1.")
    assert world.at("v1").get("Item", "b")["price"] == 0

    open_menu(page, "Revert")
    press(page, "Revert on main")
    page.get_by_label("Target").check()
    press(page, "Revert on main")
    expect(page.get_by_role("status")).to_contain_text("Reverted")
    assert main.sql("SELECT price FROM Item ORDER BY id")["price"].to_pylist() == [10.0, 1.0, 4.0]


def test_saving_an_entity_leaves_untouched_values_exactly_as_they_were(browse, world):
    branch = world.create_branch("edit")
    page = browse("/")
    for number, name in enumerate(["\nfirst\r\nnul\0\r ", ""]):
        with branch.transaction("Rename") as tx:
            tx.update("Item", "a", {"name": name})
        page.goto(address(world, "/entity", at="edit", type="Item", key="a"))
        branch.sql("UPDATE Item SET price = price + 1")
        page.get_by_label("stock", exact=True).fill(str(number) if number else "")
        press(page, "Save changes")
        expect(page.get_by_role("status")).to_have_text("Saved on edit.")
        assert branch.get("Item", "a") == {"id": "a", "name": name, "price": 11.0 + number, "stock": number or None}


def test_a_query_is_run_and_downloaded_by_keyboard(browse, world):
    page = browse(address(world, "/sql"))
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("As of")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_label("As of")).to_be_hidden()

    page.get_by_label("Query").fill("SELECT name\nFROM Item ORDER BY price")
    page.keyboard.press("Control+Enter")
    expect(page.locator("table.grid td")).to_have_text(["Bolt", "Cog", "Anvil"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").press("Enter")
    assert list(csv.reader(download.value.path().read_text().splitlines())) == [["name"], ["Bolt"], ["Cog"], ["Anvil"]]


def test_the_counts_and_conflicts_of_a_large_branch_follow_its_first_page(browse, world, main):
    main.load("Item", pa.table({"id": [f"n{number}" for number in range(17_000)], "stock": [0] * 17_000}))
    branch = world.create_branch("large")
    branch.sql("UPDATE Item SET stock = stock + 1")
    branch.sql("UPDATE Item SET stock = stock - 1 WHERE id = 'b'")
    main.sql("UPDATE Item SET stock = 9 WHERE id = 'a'")
    page = browse("/")
    assert "Count the changes" in page.goto(address(world, "/review", branch="large")).text()
    expect(row(page, "counts", "Item").last).to_have_text("stock 17,001")
    expect(page.locator(".conflict .value")).to_have_text(["5", "6", "9"])


def test_no_page_is_wider_than_a_phone(browse, world, main):
    long = "x" * 150
    scenario = world.create_scenario(long, description=long)
    scenario.sql(f"UPDATE Item SET name = '{long}'")
    main.sql("UPDATE Item SET name = 'Other' WHERE id = 'a'")
    page = browse("/", viewport={"width": 360, "height": 700})
    pages = ["", "/data", "/entity", "/reviews", "/review", "/commit", "/scenarios", "/scenario", "/transforms", "/sql"]
    everything = {"at": scenario.name, "branch": scenario.name, "name": long, "id": scenario.name, "q": "FROM Item"}
    for path in ["/", *(address(world, each, type="Item", key="a", **everything) for each in pages)]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
