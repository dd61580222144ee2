"""Sessions, roles, tenants, and requests that did not come from the console's own pages."""

import ssl
import subprocess
from datetime import timedelta
from http.client import HTTPSConnection
from urllib.parse import urlencode, urlsplit

import pytest

import ontoworld as ow
from console.client import Client, address
from serving import ONTO, Server, wait_for

PAGES = ["", "/data", "/entity", "/reviews", "/review", "/commit", "/scenarios", "/scenario", "/transforms", "/sql"]
ACTIONS = [
    *("/data", "/entity", "/review", "/commit", "/release"),
    *("/scenarios/create", "/scenario/recompute", "/scenario/discard", "/transforms/run"),
]


@pytest.fixture
def anything(world, main):
    """Parameters that every page and action accepts."""
    plan = world.create_scenario("plan")
    plan.sql("UPDATE Item SET price = 1")
    return {
        "at": plan.name,
        "type": "Item",
        "key": "a",
        "q": "SELECT 1",
        "name": "plan",
        "branch": plan.name,
        "source": plan.head.id,
        "target": main.head.id,
        "id": main.head.id,
        "seen": plan.head.id,
        "property": "price",
        "how": "set",
        "amount": "2",
        "position": "2",
        "text": "2",
    }


def signed_in(server, store, role="writer", **options):
    client = Client(server.address)
    assert client.sign_in(store.create_token("ada", role, **options).secret).status == 303
    return client


def form_token(client):
    return client.get("/").form("Sign out")[1]


def state(world):
    return [(branch.name, branch.head.id) for branch in world.branches()], world.releases()


def test_a_shared_address_leads_back_to_itself_after_sign_in(server, store, world):
    client, shared = Client(server.address), address(world, "/data", type="Item", sort="price")
    form = client.get(shared).headers["Location"]
    page = client.get(form)
    planted = client.headers["Cookie"]
    secret = store.create_token("ada", "reader").secret
    reply = client.submit(page, "Sign in", token=secret)

    assert (reply.status, reply.headers["Location"]) == (303, shared)
    assert set(reply.headers["Set-Cookie"].split("; ")[1:]) == {"HttpOnly", "SameSite=Lax", "Path=/"}
    assert "Anvil" in client.get(shared).text
    assert client.get(shared, Cookie=planted).status == 303
    assert secret not in client.headers["Cookie"] + server.log()


@pytest.mark.parametrize("target", ["//a.example", "/\\a.example", "https://a.example", "/\t/a.example", "/\r\nX: y"])
def test_sign_in_leads_to_no_other_site(server, store, target):
    form = f"/sign-in?{urlencode({'next': target})}"
    assert Client(server.address).sign_in(store.create_token("ada", "reader").secret, form).headers["Location"] == "/"


def test_a_wrong_token_or_a_forged_form_starts_no_session(server, store):
    client = Client(server.address)
    refused = client.sign_in("not-a-token")
    assert (refused.status, "not-a-token" in refused.body) == (401, False)
    assert client.post("/sign-in", {"token": store.create_token("ada", "reader").secret}).status == 403
    assert client.get("/").status == 303
    assert Client(server.address, "not-a-token").get("/").status == 401


@pytest.mark.parametrize("planted", ["a%3B%20Domain%3Dexample.org", "a%0D%0Ab", "a"])
def test_a_cookie_that_the_console_did_not_make_is_replaced(server, planted):
    client = Client(server.address)
    name = client.get("/sign-in").headers["Set-Cookie"].split("=")[0]
    reply = client.get("/sign-in", Cookie=f"{name}={planted}")
    assert reply.status == 200 and len(client.headers["Cookie"].removeprefix(f"{name}=")) == 64


def test_a_session_ends_with_its_token_and_at_sign_out(server, store):
    token, revoked = store.create_token("ada", "reader"), Client(server.address)
    revoked.sign_in(token.secret)
    assert revoked.get("/").status == 200
    store.revoke_token(token)
    assert revoked.get("/").headers["Location"] == "/sign-in"

    expiring = signed_in(server, store, expires=timedelta(seconds=2))
    wait_for(lambda: expiring.get("/").status == 303, "the token to expire")

    leaving = signed_in(server, store)
    leaving.submit(leaving.get("/"), "Sign out")
    assert leaving.get("/").status == 303


def test_no_page_shows_without_sign_in_or_to_another_tenant(server, store, world, anything):
    stranger = signed_in(server, store, "operator", tenant="other")
    assert world.name not in stranger.get("/").text
    for page in [*PAGES, "/sql.csv"]:
        assert Client(server.address).get(address(world, page, **anything)).status == 303
        assert stranger.get(address(world, page, **anything)).status == 404
        assert stranger.get(f"/worlds/{world.id}{page}?{urlencode(anything)}").status == 404


def test_every_page_forbids_inline_code_and_has_none(server, store, world, anything):
    reader = signed_in(server, store, "reader")
    paths = dict.fromkeys(["/", "/sign-in", *(address(world, page, **anything) for page in PAGES)], 200)
    for path, status in (paths | {"/nowhere": 404}).items():
        reply = reader.get(path)
        assert reply.status == status, reply.text
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        for element in reply.root.all():
            assert element.tag != "style" and not (element.tag == "script" and element.text)
            assert not [name for name in element.attributes if name == "style" or name.startswith("on")]
            places = [element.attributes[name] for name in ("href", "src", "action") if name in element.attributes]
            assert not [place for place in places if urlsplit(place).netloc or urlsplit(place).scheme]


def test_no_action_works_for_a_reader_or_from_another_site(server, store, world, anything):
    reader, writer, other = (signed_in(server, store, role) for role in ("reader", "writer", "writer"))
    own, before = form_token(writer), state(world)
    for action in ACTIONS:
        path = address(world, action, **anything)
        assert reader.post(path, form_token(reader)).status == 403, action
        assert writer.post(path, []).status == 403
        assert writer.post(path, form_token(other)).status == 403
        for origin in ("http://a.example", "null", "http://127.0.0.1:1"):
            assert writer.post(path, own, Origin=origin).status == 403
        assert writer.post(path, own, **{"Sec-Fetch-Site": "cross-site"}).status == 403
    assert state(world) == before
    assert writer.post(address(world, "/data", **anything), own, Origin=server.http).status == 303
    assert state(world) != before


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:1234", "[::1]:80", "Onto.Example")),
        *(
            (host, 403)
            for host in ("a.example", "127.0.0.1.a.example", "a.example@localhost", "onto.example.a.example")
        ),
    ],
)
def test_only_known_host_names_are_answered(writer, host, status):
    assert writer.get("/", Host=host).status == status


def test_an_oversized_form_is_refused(server, store, world):
    writer = signed_in(server, store)
    assert writer.post(address(world, "/release"), [("a", "")] * 20_000).status == 400


def test_the_cookie_is_secure_under_tls(store_path, tmp_path):
    authority, pem = pytest.importorskip("trustme").CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)
    secret = ow.connect(store_path).create_token("ada", "reader").secret
    with Server(store_path, "--tls-cert", pem, "--tls-key", pem) as server:
        client = Client(server.address)
        client.connect = lambda: HTTPSConnection(server.address, context=trusting)
        assert "Secure" in client.sign_in(secret).headers["Set-Cookie"].split("; ")
        assert "No worlds yet" in client.get("/").text


def test_the_link_of_onto_ui_signs_the_owner_in_once(store_path):
    store = ow.connect(store_path)
    for tenant in ("north", "south"):
        store.create_world("twin", tenant=tenant, description=f"Of the {tenant}")
    command = [*ONTO, "--store", store_path, "ui", "--no-browser", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            link = urlsplit(process.stdout.readline().strip())
            first, second = Client(link.netloc), Client(link.netloc)
            assert first.get("/open?code=guess").status == 401
            assert first.get(f"{link.path}?{link.query}").headers["Location"] == "/"
            twins = [each.attributes["href"] for each in first.get("/").root.all("a") if each.text == "twin"]
            assert sorted("Of the north" in first.get(twin).text for twin in twins) == [False, True]
            assert second.get(f"{link.path}?{link.query}").status == 401
            assert second.get("/").status == 303
        finally:
            process.terminate()
