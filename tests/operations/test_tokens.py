"""Making, listing and revoking tokens, from Python and the command line."""

from datetime import timedelta

import pytest

import ontoworld as ow


def test_a_token_is_listed_without_its_secret_until_and_after_it_is_revoked(store):
    made = store.create_token("kim", "reader", expires=timedelta(days=30), description="Dashboards")
    assert abs(made.expires_at - made.created_at - timedelta(days=30)) < timedelta(seconds=1)
    assert (store.tokens()[-1], store.tokens()[-1].secret) == (made, None)
    store.revoke_token(made.id)
    assert store.tokens()[-1].revoked_at >= made.created_at


def test_a_wrong_role_lifetime_or_id_is_refused(store):
    before = store.tokens()
    with pytest.raises(ow.InvalidError, match="reader, writer, admin, operator"):
        store.create_token("kim", "boss")
    for expires in (timedelta(0), 30, timedelta.max):
        with pytest.raises(ow.InvalidError):
            store.create_token("kim", "reader", expires=expires)
    with pytest.raises(ow.NotFoundError):
        store.revoke_token("none")
    assert store.tokens() == before


def test_the_command_prints_the_token_alone_and_never_again(onto):
    done = onto("token", "create", "--user", "kim", "--role", "writer", "--expires", "30d")
    [secret] = done.stdout.split()
    listed = onto("token", "list", "--json")
    token = listed.json()[-1]
    assert (token["user"], token["role"], token["revoked_at"]) == ("kim", "writer", None)
    assert token["expires_at"] > token["created_at"]

    onto("token", "revoke", token["id"])
    table = onto("token", "list").stdout
    assert "revoked" in table.splitlines()[-1]
    assert secret not in done.stderr + listed.stdout + table
