"""Merging through Nessie's API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from protocols.nessie import Nessie, key, names


class Merging:
    """A branch `dev` that has changed a customer, and a client who last saw `main` where `dev` began."""

    def __init__(self, tenant, bank):
        self.nessie, self.main, self.dev = Nessie(tenant), bank.branch("main"), bank.create_branch("dev")
        self.base = self.main.head.id
        self.dev.sql("UPDATE Customer SET score = 10 WHERE id = 'c1'")

    def request(self, expected=None, **body):
        path = f"trees/bank/main@{expected or self.main.head.id}/history/merge"
        return "POST", path, {"fromRefName": "bank/dev", "fromHash": self.dev.head.id} | body

    def merge(self, expected=None, **body):
        return self.nessie.call(*self.request(expected, **body))

    def refused(self, code, expected=None, **body):
        before = self.main.head.id
        reply = self.nessie.refused(code, *self.request(expected, **body))
        assert self.main.head.id == before
        return reply

    def scores(self):
        return self.main.sql("SELECT score FROM Customer ORDER BY id")["score"].to_pylist()


@pytest.fixture
def case(tenant, bank):
    return Merging(tenant, bank)


def test_a_merge_lands_the_named_commit_and_no_later_one(case):
    reviewed = case.dev.head.id
    case.dev.sql("DELETE FROM Customer")
    reply = case.merge(fromHash=reviewed, message="Old way", commitMeta={"message": "Raise a score", "authors": []})
    head = case.main.head
    assert reply == {
        "wasApplied": True,
        "wasSuccessful": True,
        "resultantTargetHash": head.id,
        "commonAncestor": case.base,
        "targetBranch": "bank/main",
        "effectiveTargetHash": case.base,
        "expectedHash": case.base,
        "details": [{"key": key("Customer"), "mergeBehavior": "NORMAL"}],
    }
    assert (head.message, head.author, list(head.parents)) == ("Raise a score", "ada", [case.base, reviewed])
    assert case.scores() == [10, 2]

    again = case.merge(fromHash=reviewed)
    assert (again["wasApplied"], again["wasSuccessful"], again["resultantTargetHash"]) == (False, True, head.id)


def test_a_request_with_every_field_at_its_default(case):
    unset = dict.fromkeys(["hash", "committer", "commitTime", "authorTime"])
    reply = case.merge(
        commitMeta=unset | {"message": "Raise a score", "authors": [], "allSignedOffBy": [], "allProperties": {}},
        defaultKeyMergeMode="NORMAL",
        keyMergeModes=[{"key": key("Customer"), "mergeBehavior": "NORMAL"}],
        **dict.fromkeys(["dryRun", "fetchAdditionalInfo", "returnConflictAsResult"], False),
    )
    assert reply["wasApplied"] and case.scores() == [10, 2]


def test_a_dry_run_lands_nothing(case):
    reply = case.merge(dryRun=True, fromHash=None)
    assert (reply["wasApplied"], reply["wasSuccessful"], names(reply["details"])) == (False, True, ["Customer"])
    assert case.main.head.id == case.base


def test_conflicts_are_an_error_or_a_result_and_force_settles_them(case):
    case.main.sql("UPDATE Customer SET score = score + 20")
    [conflict] = case.refused("REFERENCE_CONFLICT")["errorDetails"]["conflicts"]
    assert (conflict["conflictType"], conflict["key"]) == ("KEY_CONFLICT", key("Customer"))
    assert "c1" in conflict["message"] and "score" in conflict["message"]

    reply = case.merge(returnConflictAsResult=True)
    assert (reply["wasApplied"], reply["wasSuccessful"], reply["details"][0]["conflict"]) == (False, False, conflict)
    assert case.merge(defaultKeyMergeMode="FORCE")["wasApplied"]
    assert (case.scores(), case.main.head.message) == ([10, 22], "Merge dev into main")


def test_a_merge_that_breaks_a_constraint_is_a_conflict(case):
    case.dev.sql("INSERT INTO Order (year, number, customer) VALUES (2026, 2, 'c2')")
    case.main.sql("DELETE FROM Customer WHERE id = 'c2'")
    assert "c2" in case.refused("REFERENCE_CONFLICT")["message"]


def test_an_old_expected_hash_holds_until_a_merged_type_changes(case):
    case.main.sql("INSERT INTO Note (id) VALUES (1)")
    reply = case.merge(case.base, dryRun=True)
    assert reply["wasSuccessful"]
    assert (reply["expectedHash"], reply["effectiveTargetHash"]) == (case.base, case.main.head.id)

    case.main.sql("UPDATE Customer SET score = 20 WHERE id = 'c2'")
    [conflict] = case.refused("REFERENCE_CONFLICT", case.base)["errorDetails"]["conflicts"]
    assert (conflict["conflictType"], conflict["key"]) == ("VALUE_DIFFERS", key("Customer"))
    assert case.merge()["wasApplied"] and case.scores() == [10, 20]


def test_of_rival_merges_that_expect_one_hash_only_one_lands(case, bank):
    requests = []
    for number in range(6):
        branch = bank.create_branch(f"rival-{number}")
        branch.sql("INSERT INTO Note (id) VALUES ($id)", id=number)
        requests.append(case.request(case.base, fromRefName=f"bank/{branch.name}", fromHash=branch.head.id))
    with ThreadPoolExecutor(len(requests)) as pool:
        statuses = [status for status, _ in pool.map(lambda request: case.nessie.send(*request), requests)]
    assert sorted(statuses) == [200] + [409] * 5
    assert case.main.sql("SELECT id FROM Note")["id"].to_pylist() == [statuses.index(200)]


def test_what_a_merge_cannot_honour_is_refused(case, tenant, bank):
    tenant.create_world("other")
    for body, reason in [
        ({"defaultKeyMergeMode": "DROP"}, "onto merge"),
        ({"keyMergeModes": [{"key": key("Customer"), "mergeBehavior": "FORCE"}]}, "for one key"),
        ({"commitMeta": {"message": "m", "author": "someone else"}}, "token's user"),
        ({"commitMeta": {"message": "m", "properties": {"ticket": "7"}}}, "commitMeta.properties"),
        ({"fromHash": "~1"}, "needs a hash"),
        ({"fromRefName": "other/main", "fromHash": None}, "one world"),
        ({"fromRefName": 7}, "body"),
    ]:
        assert reason in case.refused("BAD_REQUEST", **body)["message"]
    case.refused("REFERENCE_NOT_FOUND", case.dev.head.id)
    bank.create_release("v1")
    for target in ("bank/main@", f"bank/v1@{case.base}", f"@{case.base}"):
        case.nessie.refused("BAD_REQUEST", "POST", f"trees/{target}/history/merge", case.request()[2])
