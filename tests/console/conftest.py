"""One server and one Chromium for all the console's tests, and a world of its own for each."""

import uuid
from pathlib import Path

import pytest

import ontoworld as ow
from console.client import Client
from ontoworld.examples import budget
from servers import program
from serving import Server

BUDGET = Path(budget.__file__).parent
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
SCHEMA = {
    "entity": {
        "Item": {"properties": {"id": "string", "name": "string", "price": "float", "stock": "int"}},
        "Sale": {"properties": {"id": "int", "item": {"type": "string", "references": "Item"}}},
    }
}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("console") / "store"
    for name in ("marketing", "faulty"):
        main = ow.connect(store).create_world(name).branch("main")
        main.apply_schema(BUDGET / "schema.toml")
        main.load("Campaign", BUDGET / "campaigns.csv")
    hosted = ["--transforms", f"marketing={BUDGET / 'transforms.py'}"]
    hosted += ["--transforms", f"faulty={Path(__file__).with_name('faulty.py')}"]
    with Server(store, *hosted, "--allowed-host", "onto.example") as server:
        yield server


@pytest.fixture
def store(server):
    return ow.connect(server.store, author="owner")


@pytest.fixture
def world(store):
    """Three items and two sales."""
    world = store.create_world(f"shop {uuid.uuid4().hex[:8]}")
    main = world.branch("main")
    main.apply_schema(SCHEMA)
    with main.transaction("Open the shop") as tx:
        for key, name, price, stock in [("a", "Anvil", 10.0, 5), ("b", "Bolt", 2.5, 100), ("c", "Cog", 4.0, None)]:
            tx.insert("Item", {"id": key, "name": name, "price": price, "stock": stock})
        tx.insert("Sale", {"id": 1, "item": "a"})
        tx.insert("Sale", {"id": 2, "item": "b"})
    return world


@pytest.fixture
def writer(server, store):
    return Client(server.address, store.create_token("ada", "writer").secret)


# Playwright keeps an event loop running on this thread, so it must not outlive its own tests.
@pytest.fixture(scope="module")
def chromium():
    executable = program("chromium", "chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, server, store):
    """Opens an address in a new browser and signs in.

    The test fails on a script error, a breach of the content security policy, a dialog, a request to anywhere else,
    and any failed request whose status is not among `refusals`.
    """
    contexts, faults = [], []

    def open_page(path, role="writer", refusals=(), **options):
        contexts.append(chromium.new_context(base_url=server.http, **options))
        page = contexts[-1].new_page()

        def logged(message):
            expected = any(f"responded with a status of {status}" in message.text for status in refusals)
            if message.type in ("error", "warning") and not expected:
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(f"{server.http}/") or faults.append(request.url))
        page.goto(path)
        page.get_by_label("Access token").fill(store.create_token("ada", role).secret)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(lambda url: "/sign-in" not in url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
