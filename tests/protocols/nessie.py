"""A small Nessie client that checks every reply, and every request that succeeds, against the API's shapes."""

import json
import re
from urllib.parse import quote, urlencode

import jsonschema

from protocols.nessie_shapes import ERROR, OPERATIONS, STATUS_OF_CODE


class Nessie:
    def __init__(self, tenant, role="writer"):
        self.server, self.token = tenant.server, tenant.token(role)
        self.headers = {"Content-Type": "application/json", "Nessie-Client-Spec": "2"}

    def send(self, method, path, body=None, **query):
        """The status and body of a reply. In the query's names, `_` stands for `-`."""
        query = {name.replace("_", "-"): value for name, value in query.items()}
        data = None if body is None else json.dumps(body).encode()
        address = f"/api/v2/{quote(path, safe='/@%*~:')}?{urlencode(query, doseq=True)}"
        status, reply = self.server.request(address, self.token, data, self.headers, method)
        reply = json.loads(reply)
        if status == 200:
            shapes = next(shapes for route, shapes in OPERATIONS.items() if re.fullmatch(route, f"{method} {path}"))
            for part, value in {"query": query, "body": body, "reply": reply}.items():
                jsonschema.Draft202012Validator(shapes[part]).validate(value)
        else:
            jsonschema.Draft202012Validator(ERROR).validate(reply)
            assert reply["status"] == status == STATUS_OF_CODE.get(reply["errorCode"], status), reply
        return status, reply

    def call(self, method, path, body=None, **query):
        status, reply = self.send(method, path, body, **query)
        assert status == 200, reply
        return reply

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def refused(self, code, method, path, body=None, **query):
        """The body of an error, which must have this code and the status that goes with it."""
        status, reply = self.send(method, path, body, **query)
        assert (status, reply.get("errorCode")) == (STATUS_OF_CODE[code], code), reply
        return reply

    def pages(self, path, field, **query):
        """The records of each page of a list."""
        reply = self.get(path, **query)
        assert reply["hasMore"] == (reply["token"] is not None)
        rest = self.pages(path, field, **query | {"page_token": reply["token"]}) if reply["hasMore"] else []
        return [reply[field], *rest]


def key(name):
    return {"elements": [name]}


def names(records, field="key"):
    return [".".join(record[field]["elements"]) for record in records]
