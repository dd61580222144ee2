"""Nessie's references: their names, their spellings, and their life."""

from datetime import timedelta

import pytest

from protocols.nessie import Nessie


@pytest.fixture
def nessie(tenant, bank):
    return Nessie(tenant)


def at(nessie, spelling):
    return nessie.get(f"trees/{spelling}/entries")["effectiveReference"]


def test_the_default_branch_is_main_of_the_only_world(nessie, tenant):
    config = nessie.get("config")
    assert (config["defaultBranch"], config["actualApiVersion"]) == ("bank/main", 2)
    assert nessie.get("trees/-")["reference"]["name"] == "bank/main"
    tenant.create_world("other")
    assert nessie.get("config")["defaultBranch"] is None
    assert "WORLD/BRANCH" in nessie.refused("REFERENCE_NOT_FOUND", "GET", "trees/-")["message"]


def test_references_are_listed_in_pages_across_worlds(nessie, tenant, bank, stranger):
    for name in ("bank-2", "zoo", "not for Nessie"):
        tenant.create_world(name)
    stranger.create_world("foreign")
    bank.create_release("v1")
    for name in ("team/a", "客户"):
        bank.create_branch(name)
    pages = nessie.pages("trees", "references", max_records=2)
    assert [[(found["type"], found["name"]) for found in page] for page in pages] == [
        [("BRANCH", "bank-2/main"), ("BRANCH", "bank/main")],
        [("BRANCH", "bank/team/a"), ("TAG", "bank/v1")],
        [("BRANCH", "zoo/main")],
    ]
    assert nessie.pages("trees", "references") == [sum(pages, [])]


def test_fetch_all_compares_a_branch_with_main(nessie, bank):
    main, dev = bank.branch("main"), bank.create_branch("dev")
    base = main.head.id
    for number, branch in enumerate([dev, dev, main]):
        branch.sql("INSERT INTO Note (id) VALUES ($id)", id=number)
    listed, _ = nessie.get("trees", fetch="ALL")["references"]
    assert listed == nessie.get("trees/bank%2Fdev", fetch="ALL")["reference"]
    metadata = listed["metadata"]
    assert (metadata["numCommitsAhead"], metadata["numCommitsBehind"], metadata["commonAncestorHash"]) == (2, 1, base)
    assert (metadata["numTotalCommits"], metadata["commitMetaOfHEAD"]["hash"]) == (len(dev.log()), dev.head.id)
    assert "metadata" not in nessie.get("trees/bank%2Fdev")["reference"]


def test_every_spelling_of_a_reference(nessie, bank):
    main, side = bank.branch("main"), bank.create_branch("x/history")
    opened = main.head
    side.sql("INSERT INTO Note (id) VALUES (1)")
    merge = bank.merge("x/history", into="main").commit
    instant = opened.time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    milliseconds = int((merge.time + timedelta(seconds=1)).timestamp() * 1000)
    on_main = {
        merge.id: ["-", "bank%2Fmain", "bank/main@", "bank/main%40", f"bank/main@*{milliseconds}"],
        opened.id: ["-~1", "bank%2Fmain~1", "bank/main@^1", f"bank/main@{opened.id}", f"-*{instant}", "-^2~1"],
        side.head.id: [f"bank/main@{merge.id}^2", f"bank%2Fmain@{side.head.id[:8].upper()}"],
    }
    for commit, spellings in on_main.items():
        for spelling in spellings:
            assert at(nessie, spelling) == {"type": "BRANCH", "name": "bank/main", "hash": commit}, spelling
    assert at(nessie, "bank/x/history@")["name"] == "bank/x/history"
    assert at(nessie, f"@{merge.id}~1") == {"type": "DETACHED", "hash": opened.id}

    for missing in [f"bank/x/history@{merge.id}", "-~99", "-~1^2", "-*1000", "@" + "0" * 8, "bank/no@", "main"]:
        nessie.refused("REFERENCE_NOT_FOUND", "GET", f"trees/{missing}/entries")
    for malformed in [
        "@",
        "-@abc",
        "-@" + "z" * 8,
        "-~",
        "-^3",
        "-*noon",
        "1bank/main@",
        "bank/a..b@",
        "-~" + "9" * 30,
    ]:
        nessie.refused("BAD_REQUEST", "GET", f"trees/{malformed}/entries")
    nessie.refused("BAD_REQUEST", "GET", f"trees/bank/main@{merge.id}")
    status, reply = nessie.send("GET", "trees/bank/main")
    assert status == 404 and "WORLD/BRANCH@" in reply["message"]


def test_branches_and_tags_are_created(nessie, tenant, bank):
    head = bank.branch("main").head
    main = nessie.get("trees/-")["reference"]
    made = nessie.call("POST", "trees", main, name="bank/team/dev", type="branch")["reference"]
    assert made == {"type": "BRANCH", "name": "bank/team/dev", "hash": head.id}
    assert bank.branch("team/dev").head.id == head.id
    tag = nessie.call("POST", "trees", {"type": "DETACHED", "hash": f"{head.id}~1"}, name="bank/v1", type="TAG")
    assert tag["reference"] == {"type": "TAG", "name": "bank/v1", "hash": head.parents[0]}
    assert [release.name for release in bank.releases()] == ["v1"]

    tenant.create_world("other")
    nessie.refused("REFERENCE_ALREADY_EXISTS", "POST", "trees", main, name="bank/v1", type="BRANCH")
    for source, name, kind in [
        ({"type": "BRANCH", "name": "bank/main"}, "bank/x", "BRANCH"),
        (main | {"hash": "~1"}, "bank/x", "BRANCH"),
        (main, "other/x", "BRANCH"),
        (main, "x", "BRANCH"),
        (main, "bank/x", "DETACHED"),
        ([], "bank/x", "BRANCH"),
    ]:
        nessie.refused("BAD_REQUEST", "POST", "trees", source, name=name, type=kind)


def test_a_reference_is_deleted_only_at_the_expected_hash(nessie, tenant, bank):
    dev = bank.create_branch("dev")
    seen = dev.head.id
    dev.sql("DELETE FROM Order")
    now = dev.head.id
    bank.create_release("v1", source="dev")
    admin = Nessie(tenant, "admin")
    nessie.refused("FORBIDDEN", "DELETE", f"trees/bank/v1@{now}")
    for name, kind, wrong_kind in [("bank/dev", "BRANCH", "TAG"), ("bank/v1", "TAG", "BRANCH")]:
        stale = admin.refused("REFERENCE_CONFLICT", "DELETE", f"trees/{name}@{seen}")
        assert [conflict["conflictType"] for conflict in stale["errorDetails"]["conflicts"]] == ["UNEXPECTED_HASH"]
        admin.refused("BAD_REQUEST", "DELETE", f"trees/{name}@{now}", type=wrong_kind)
        deleted = admin.call("DELETE", f"trees/{name}@{now}", type=kind)
        assert deleted["reference"] == {"type": kind, "name": name, "hash": now}
    assert ([branch.name for branch in bank.branches()], bank.releases()) == (["main"], [])
    admin.refused("BAD_REQUEST", "DELETE", f"trees/bank/main@{seen}")


def test_tokens_roles_and_tenants(nessie, tenant, bank, stranger):
    main, dev = nessie.get("trees/-")["reference"], bank.create_branch("dev")
    head = main["hash"]
    writes = [
        ("POST", "trees", main),
        ("DELETE", f"trees/bank/dev@{head}", None),
        ("POST", f"trees/bank/main@{head}/history/merge", {"fromRefName": "bank/dev", "fromHash": head}),
    ]
    paths = ["", "/history", "/entries", "/contents", "/contents/Note", "/diff/bank/dev@"]
    reads = [("GET", f"trees/bank/main@{path}", None) for path in paths] + [("GET", f"trees/@{head}/entries", None)]
    new = {"name": "bank/new", "type": "BRANCH"}
    reader, other = Nessie(tenant, "reader"), Nessie(stranger, "operator")
    for request in writes:
        reader.refused("FORBIDDEN", *request, **new)
    reader.refused("FORBIDDEN", "GET", "trees/-/contents/Note", for_write="true")
    for request in reads:
        reader.call(*request)
    for request in writes + reads:
        other.refused("REFERENCE_NOT_FOUND", *request, **new)
    for nessie.token in (None, tenant.revoked_token()):
        for request in [*writes, *reads, ("GET", "config"), ("GET", "trees"), ("GET", "unknown")]:
            assert nessie.send(*request, **new)[0] == 401, request
    assert [branch.name for branch in bank.branches()] == [dev.name, "main"]


def test_what_is_unsupported_says_what_to_use(nessie):
    for method, path, query, advice in [
        ("POST", "trees/-/history/commit", {}, "Flight SQL"),
        ("POST", "trees/-/history/transplant", {}, "onto cherry-pick"),
        ("PUT", "trees/-", {}, "onto restore"),
        ("GET", "trees/-/recent-changes", {}, "history"),
        ("GET", "trees", {"filter": "refType == 'TAG'"}, "filter the reply"),
        ("GET", "trees/-/history", {"filter": "commit.author == 'ada'"}, "limit-hash"),
        ("GET", "trees", {"fetch": "SOME"}, "MINIMAL or ALL"),
        ("GET", "trees", {"max_records": "many"}, "max-records"),
        ("GET", "trees/-/history", {"page_token": "bm8"}, "start again"),
    ]:
        assert advice in nessie.refused("BAD_REQUEST", method, path, **query)["message"]
    assert nessie.send("DELETE", "trees/-/entries")[0] == 405
