"""A small Nessie client that checks every reply against the shapes of the REST API v2.

The shapes are written from the API's published definition. They are closed: a field that they lack is a failure.
"""

import json
import re
from urllib.parse import quote, urlencode

import jsonschema


def record(required, **optional):
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def many(item):
    return {"type": "array", "items": item}


def either(*shapes):
    return {"anyOf": list(shapes)}


def maybe(shape):
    return either(shape, {"type": "null"})


def words(*allowed):
    return {"enum": list(allowed)}


def text(pattern):
    return {"type": "string", "pattern": f"^{pattern}$"}


TEXT, FLAG, NUMBER, MAP = ({"type": name} for name in ("string", "boolean", "integer", "object"))
HASH = text("[0-9a-f]{8,64}")
NAME = text(r"(?!.*\.\.)[A-Za-z]([A-Za-z0-9./_-]*[A-Za-z0-9_-])?")
INSTANT = text(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z")
UUID = text("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
KEY = record({"elements": many(TEXT)})
TABLE = words("ICEBERG_TABLE")
CONTENT = record(
    {"type": TABLE, "id": UUID, "metadataLocation": TEXT}
    | dict.fromkeys(["snapshotId", "schemaId", "specId", "sortOrderId"], NUMBER)
)
META = record(
    {"hash": HASH, "message": TEXT, "properties": MAP, "allProperties": MAP, "parentCommitHashes": many(HASH)}
    | {"authors": many(TEXT), "allSignedOffBy": many(TEXT)},
    author=TEXT,
    committer=TEXT,
    commitTime=INSTANT,
    authorTime=INSTANT,
)
METADATA = record(
    {},
    commitMetaOfHEAD=META,
    commonAncestorHash=HASH,
    **dict.fromkeys(["numCommitsAhead", "numCommitsBehind", "numTotalCommits"], NUMBER),
)
REFERENCE = either(
    record({"type": words("BRANCH", "TAG"), "name": NAME, "hash": HASH}, metadata=METADATA),
    record({"type": words("DETACHED"), "hash": HASH}),
)
OPERATION = either(
    record({"type": words("PUT"), "key": KEY, "content": CONTENT}), record({"type": words("DELETE"), "key": KEY})
)
CONFLICT = record(
    {"conflictType": words("UNKNOWN", "UNEXPECTED_HASH", "KEY_CONFLICT", "VALUE_DIFFERS"), "message": TEXT},
    key=maybe(KEY),
)
PAGE = {"hasMore": FLAG, "token": maybe(TEXT)}
EFFECTIVE = {"effectiveReference": REFERENCE}

CONFIG = record(
    {"maxSupportedApiVersion": NUMBER},
    defaultBranch=maybe(NAME),
    minSupportedApiVersion=NUMBER,
    actualApiVersion=NUMBER,
    specVersion=text(r"\d+\.\d+\.\d+"),
)
LOG_ENTRY = record({"commitMeta": META}, parentCommitHash=maybe(HASH), operations=many(OPERATION))
ENTRY = record({"type": TABLE, "name": KEY, "contentId": UUID}, content=CONTENT)
DIFF = record(
    PAGE
    | {"diffs": many(record({"key": KEY, "from": maybe(CONTENT), "to": maybe(CONTENT)}))}
    | {"effectiveFromReference": REFERENCE, "effectiveToReference": REFERENCE}
)
MERGE = record(
    {"wasApplied": FLAG, "wasSuccessful": FLAG, "targetBranch": NAME}
    | dict.fromkeys(["resultantTargetHash", "commonAncestor", "effectiveTargetHash", "expectedHash"], HASH)
    | {"details": many(record({"key": KEY, "mergeBehavior": words("NORMAL", "FORCE", "DROP")}, conflict=CONFLICT))}
)
ERROR = record(
    {"status": NUMBER, "reason": TEXT, "message": TEXT, "errorCode": TEXT},
    errorDetails=either(
        record({"type": words("REFERENCE_CONFLICTS"), "conflicts": many(CONFLICT)}),
        record({"type": words("CONTENT_KEY"), "contentKey": KEY}),
    ),
)
REPLIES = {
    "GET config": CONFIG,
    "GET trees": record(PAGE | {"references": many(REFERENCE)}),
    "GET .*/history": record(PAGE | {"logEntries": many(LOG_ENTRY)}),
    "GET .*/entries": record(PAGE | EFFECTIVE | {"entries": many(ENTRY)}),
    "GET .*/diff/.*": DIFF,
    "GET .*/contents/.*": record(EFFECTIVE | {"content": CONTENT}),
    "(GET|POST) .*/contents": record(EFFECTIVE | {"contents": many(record({"key": KEY, "content": CONTENT}))}),
    "POST .*/history/merge": MERGE,
    ".*": record({"reference": REFERENCE}),
}
STATUS_OF_CODE = {
    "BAD_REQUEST": 400,
    "FORBIDDEN": 403,
    "REFERENCE_NOT_FOUND": 404,
    "CONTENT_NOT_FOUND": 404,
    "REFERENCE_ALREADY_EXISTS": 409,
    "REFERENCE_CONFLICT": 409,
}


class Nessie:
    def __init__(self, tenant, role="writer"):
        self.server, self.token = tenant.server, tenant.token(role)

    def send(self, method, path, body=None, **query):
        """The status and body of a reply. In the query's names, `_` stands for `-`."""
        query = urlencode({name.replace("_", "-"): value for name, value in query.items()}, doseq=True)
        data = None if body is None else json.dumps(body).encode()
        address = f"/api/v2/{quote(path, safe='/@%*~:')}?{query}"
        status, reply = self.server.request(address, self.token, data, {"Content-Type": "application/json"}, method)
        reply = json.loads(reply)
        shape = next(shape for route, shape in REPLIES.items() if re.fullmatch(route, f"{method} {path}"))
        jsonschema.Draft202012Validator(shape if status == 200 else ERROR).validate(reply)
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
        assert (status, reply.get("status"), reply.get("errorCode")) == (STATUS_OF_CODE[code], status, code), reply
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
