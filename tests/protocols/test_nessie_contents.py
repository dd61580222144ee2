"""Types as Nessie's contents: entries, single tables, differences and history."""

from pathlib import Path
from urllib.parse import quote

import pytest
from pyiceberg.table import StaticTable

from protocols.nessie import Nessie, key, names


@pytest.fixture
def nessie(tenant, bank):
    return Nessie(tenant, "reader")


@pytest.fixture
def shop(tenant):
    """A branch whose history renames one type, drops one, changes one, and leaves one alone."""
    main = tenant.create_world("shop").branch("main")
    plain = {"properties": {"id": "int"}}
    main.apply_schema({"entity": dict.fromkeys(["Dropped", "Edited", "Old", "Same"], plain)})
    later = {"Edited": plain, "New": plain | {"renamed_from": "Old"}, "Same": plain}
    main.apply_schema({"entity": later}, allow_drop=True)
    main.sql("INSERT INTO Edited VALUES (1)")
    return main


def test_entries_are_paged_and_selected_by_key(nessie):
    pages = nessie.pages("trees/-/entries", "entries", max_records=2)
    assert [names(page, "name") for page in pages] == [["Customer", "Note"], ["Order"]]
    for query, expected in [
        ({"key": ["Order", "Customer", "Nothing"]}, ["Customer", "Order"]),
        ({"min_key": "D", "max_key": "Note"}, ["Note"]),
        ({"min_key": "Note", "key": ["Customer", "Note"]}, ["Note"]),
        ({"prefix_key": "Note"}, ["Note"]),
        ({"prefix_key": "No"}, []),
    ]:
        assert names(nessie.get("trees/-/entries", **query)["entries"], "name") == expected
    nessie.refused("BAD_REQUEST", "GET", "trees/-/entries", prefix_key="A", min_key="A")


def test_only_getting_contents_writes_a_table_and_pyiceberg_reads_it(nessie, bank):
    main = bank.branch("main")
    main.sql("UPDATE Customer SET score = 5 WHERE id = 'c2'")
    [listed] = nessie.get("trees/-/entries", content="true", key="Customer")["entries"]
    nessie.get("trees/-/history", fetch="ALL")
    nessie.get("trees/-~1/diff/-")
    metadata = Path(listed["content"]["metadataLocation"].removeprefix("file://"))
    assert not metadata.exists()

    content = nessie.get("trees/-/contents/Customer")["content"]
    assert content == listed["content"] and content["id"] == listed["contentId"] and metadata.exists()
    table = StaticTable.from_metadata(content["metadataLocation"])
    told = [content[name] for name in ("snapshotId", "schemaId", "specId", "sortOrderId")]
    ids = table.metadata
    assert told == [ids.current_snapshot_id, ids.current_schema_id, ids.default_spec_id, ids.default_sort_order_id]
    assert (
        table.scan().to_arrow().sort_by("id").to_pylist() == main.sql("SELECT * FROM Customer ORDER BY id").to_pylist()
    )


def test_several_contents_leave_out_missing_keys(nessie):
    wanted = ["Note", "Nothing", "Customer"]
    posted = nessie.call("POST", "trees/-/contents", {"requestedKeys": [key(name) for name in wanted]})
    assert posted == nessie.get("trees/-/contents", key=wanted)
    assert names(posted["contents"]) == ["Customer", "Note"]
    missing = nessie.refused("CONTENT_NOT_FOUND", "GET", "trees/-/contents/bank.Note")
    assert missing["errorDetails"]["contentKey"] == {"elements": ["bank", "Note"]}
    nessie.refused("BAD_REQUEST", "POST", "trees/-/contents", {"requestedKeys": []})


@pytest.mark.parametrize(("spec", "detailed"), [(None, False), ("1", False), ("x", False), ("2", True), ("10", True)])
def test_an_error_has_details_only_for_a_client_that_knows_them(nessie, spec, detailed):
    nessie.headers = {"Nessie-Client-Spec": spec} if spec else {}
    assert ("errorDetails" in nessie.refused("CONTENT_NOT_FOUND", "GET", "trees/-/contents/Nothing")) == detailed


def test_no_commit_has_a_blank_message(nessie, bank):
    with bank.branch("main").transaction(" ") as tx:
        tx.upsert("Note", {"id": 1})
    assert nessie.get("trees/-/history")["logEntries"][0]["commitMeta"]["message"].strip()


def test_both_encodings_of_a_key(tenant):
    name = "a.b/c%d*客 e"
    tenant.create_world("odd").branch("main").apply_schema({"entity": {name: {"properties": {"id": "int"}}}})
    nessie = Nessie(tenant)
    [entry] = nessie.get("trees/-/entries")["entries"]
    assert entry["name"] == key(name)
    for encoded in ["a\x1db/c%d*客 e", ".a*.b*{c*[d**客 e", ".a*.b/c%d**客 e"]:
        assert nessie.get(f"trees/-/contents/{quote(encoded, safe='')}")["content"]["id"] == entry["contentId"]
        assert nessie.get("trees/-/entries", key=encoded)["entries"] == [entry]
    nessie.refused("BAD_REQUEST", "GET", "trees/-/contents/.a*")


def test_a_diff_has_the_types_that_differ(tenant, shop):
    nessie = Nessie(tenant)
    first = shop.log()[2].id
    reply = nessie.get(f"trees/@{first}/diff/shop/main@")
    dropped, edited, new, old = diffs = reply["diffs"]
    assert names(diffs) == ["Dropped", "Edited", "New", "Old"]
    assert (dropped["to"], new["from"], old["to"]) == (None, None, None)
    assert old["from"]["id"] == new["to"]["id"]
    assert edited["from"]["id"] == edited["to"]["id"] and edited["from"]["snapshotId"] != edited["to"]["snapshotId"]
    assert (reply["effectiveFromReference"]["hash"], reply["effectiveToReference"]["hash"]) == (first, shop.head.id)
    assert nessie.pages("trees/-~2/diff/-", "diffs", max_records=2, min_key="E") == [[edited, new], [old]]
    assert nessie.get("trees/-/diff/-")["diffs"] == []

    tenant.create_world("other")
    nessie.refused("BAD_REQUEST", "GET", "trees/shop/main@/diff/other/main@")


def test_history_is_the_branchs_log(tenant, shop):
    nessie, log = Nessie(tenant), shop.log()
    pages = nessie.pages("trees/-/history", "logEntries", max_records=3)
    assert [len(page) for page in pages] == [3, 1]
    for entry, commit in zip(sum(pages, []), log, strict=True):
        meta = entry["commitMeta"]
        assert (meta["hash"], meta["message"], meta["authors"]) == (commit.id, commit.message, [commit.author])
        assert meta["commitTime"] == commit.time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        assert meta["parentCommitHashes"] == list(commit.parents) and "operations" not in entry

    limited = nessie.pages("trees/-~1/history", "logEntries", max_records=1, limit_hash=log[2].id)
    assert [[entry["commitMeta"]["hash"] for entry in page] for page in limited] == [[log[1].id], [log[2].id]]

    edit, rename, _, root = (entry["operations"] for entry in nessie.get("trees/-/history", fetch="ALL")["logEntries"])
    assert (names(edit), names(rename), root) == (["Edited"], ["Dropped", "New", "Old"], [])
    assert [operation["type"] for operation in edit + rename] == ["PUT", "DELETE", "PUT", "DELETE"]


def test_a_commit_between_two_pages_does_not_shift_them(tenant, shop):
    nessie, log = Nessie(tenant), shop.log()
    token = nessie.get("trees/-/history", max_records=1)["token"]
    shop.sql("INSERT INTO Same VALUES (1)")
    rest = nessie.get("trees/-/history", page_token=token)["logEntries"]
    assert [entry["commitMeta"]["hash"] for entry in rest] == [commit.id for commit in log[1:]]
