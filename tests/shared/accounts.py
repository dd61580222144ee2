"""A type of accounts, and a connection whose smallest writes make real files."""

import ontoworld as ow
from ontoworld import _native

SCHEMA = {
    "entity": {
        "Account": {"properties": {"id": "int", "balance": "int"}},
        "Note": {"properties": {"id": "string"}},
    }
}


def tiny(location):
    return ow.Store(_native.Store.tiny(location))


def rows(count, balance):
    return {"id": list(range(count)), "balance": [balance] * count}


def balances(snapshot):
    return snapshot.to_arrow("Account")["balance"].to_pylist()
