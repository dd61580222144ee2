"""Lists come in pages that later changes do not shift."""

import pytest

from grpc_api.generated import fails, value

NAMES = ["b", "A", "a-2", "C", "a_1", "d.x", "Z"]


def pages(call, field, between=lambda: None, **request):
    token, found = "", []
    while True:
        reply = call(page_token=token, **request)
        found.append(list(getattr(reply, field)))
        if not (token := reply.next_page_token):
            return found
        between()


def check(call, field, count, between=lambda: None, **request):
    (whole,) = pages(call, field, **request)
    paged = pages(call, field, between, page_size=2, **request)
    assert len(whole) == count
    assert paged == [whole[start : start + 2] for start in range(0, count, 2)]


def test_pages_of_a_tenant_add_up_to_the_list(operator, grpc_server):
    admin = operator.using(grpc_server.token("admin", "paged"))
    for name in ["b", "A", "a-2", "C", "a_1"]:
        admin.CreateWorld(name=name)
        admin.holder("reader")
    check(admin.ListWorlds, "worlds", 5)
    check(admin.ListTokens, "tokens", 6)


@pytest.mark.parametrize(
    ("create", "listing", "field", "more"),
    [
        ("CreateBranch", "ListBranches", "branches", 1),
        ("CreateRelease", "ListReleases", "releases", 0),
        ("CreateCounterfactualBranch", "ListCounterfactualBranches", "branches", 0),
    ],
)
def test_pages_of_refs_add_up_to_the_list(api, create, listing, field, more):
    for name in NAMES:
        getattr(api, create)(name=name, source="main")
    check(getattr(api, listing), field, len(NAMES) + more)


def test_a_page_begins_in_its_place_though_its_neighbours_are_gone(api):
    for name in "bcdef":
        api.CreateBranch(name=name, source="main")
    token = api.ListBranches(page_size=2).next_page_token
    for name in "bcd":
        api.DeleteBranch(name=name)
    api.CreateBranch(name="a", source="main")
    assert [branch.name for branch in api.ListBranches(page_token=token).branches] == ["e", "f", "main"]


def test_pages_of_history_ignore_commits_made_meanwhile(api):
    scores = iter(range(1000))

    def commit():
        api.put("a", score=next(scores))

    api.CreateBranch(name="side", source="main")
    for key in "xyz":
        commit()
        api.put(key, branch="side")
    api.MergeBranch(source="side", target="main")
    check(api.GetEntityHistory, "entries", 3, commit, type_name="Customer", key=[value("a")])
    check(api.GetCommitLog, "commits", 7, commit)
    check(api.GetCommitLog, "commits", 13, commit, all_parents=True)
    check(api.GetRefLog, "entries", 16, commit)


def test_a_page_is_cut_short_to_fit_in_a_message(api):
    for letter in "abcde":
        api.put("a", name=letter * 1_000_000)
    found = pages(api.GetEntityHistory, "entries", type_name="Customer", key=[value("a")])
    assert [len(page) for page in found] == [3, 2]


def test_a_token_of_another_list_is_refused(api):
    for token in ("nonsense", api.GetCommitLog(page_size=1).next_page_token):
        with fails("INVALID_ARGUMENT", "page token"):
            api.ListBranches(page_token=token)
