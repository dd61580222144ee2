"""The requests and replies of Nessie's REST API v2, as JSON schemas.

They follow the Java declarations from which Nessie generates its OpenAPI file: `HttpTreeApi`, `HttpConfigApi`, and the
v2 view of their parameter and model classes. They are closed: a field or parameter that they lack is a failure. Only
the parts that are served are here, and a field that OntoWorld always sends is required even where Nessie's is not.
"""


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


TEXT, FLAG, NUMBER = ({"type": name} for name in ("string", "boolean", "integer"))
FILLED = TEXT | {"pattern": r"\S"}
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
    {"hash": HASH, "message": FILLED, "parentCommitHashes": many(HASH)}
    | {"allProperties": {"type": "object", "additionalProperties": many(TEXT)}}
    | {"authors": many(TEXT), "allSignedOffBy": many(TEXT)},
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
BEHAVIOUR = words("NORMAL", "FORCE", "DROP")
CONFLICT = record(
    {"conflictType": words("UNKNOWN", "UNEXPECTED_HASH", "KEY_CONFLICT", "VALUE_DIFFERS"), "message": TEXT},
    key=maybe(KEY),
)
PAGE = {"hasMore": FLAG, "token": maybe(FILLED)}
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
    | {"details": many(record({"key": KEY, "mergeBehavior": BEHAVIOUR}, conflict=CONFLICT))}
)
# `UNKNOWN` goes with any status that has no code of its own.
STATUS_OF_CODE = {
    "BAD_REQUEST": 400,
    "FORBIDDEN": 403,
    "REFERENCE_NOT_FOUND": 404,
    "CONTENT_NOT_FOUND": 404,
    "REFERENCE_ALREADY_EXISTS": 409,
    "REFERENCE_CONFLICT": 409,
    "SERVICE_UNAVAILABLE": 503,
}
ERROR = record(
    {"status": NUMBER, "reason": TEXT, "message": TEXT, "errorCode": words("UNKNOWN", *STATUS_OF_CODE)},
    errorDetails=either(
        record({"type": words("REFERENCE_CONFLICTS"), "conflicts": many(CONFLICT)}),
        record({"type": words("CONTENT_KEY"), "contentKey": KEY}),
    ),
)

RELATIVE_HASH = text(r"([0-9a-fA-F]{8,64})?([~^*](\d+|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{1,9}Z))*")
GIVEN_NAME = either(NAME, words("-"))
KIND = words("BRANCH", "branch", "TAG", "tag")
SOURCE = either(
    record({"type": words("BRANCH", "TAG"), "name": GIVEN_NAME, "hash": RELATIVE_HASH}),
    record({"type": words("DETACHED"), "hash": RELATIVE_HASH}),
)
MERGE_REQUEST = record(
    {"fromRefName": GIVEN_NAME},
    fromHash=maybe(RELATIVE_HASH),
    message=maybe(FILLED),
    commitMeta=record({"message": FILLED}, **{k: maybe(v) for k, v in META["properties"].items() if k != "message"}),
    defaultKeyMergeMode=BEHAVIOUR,
    keyMergeModes=many(record({"key": KEY, "mergeBehavior": BEHAVIOUR})),
    **dict.fromkeys(["dryRun", "fetchAdditionalInfo", "returnConflictAsResult"], FLAG),
)
SWITCH = words("true", "false")
KEYS = {"key": either(TEXT, many(TEXT))}
FETCH = {"fetch": words("MINIMAL", "ALL")}
LISTING = {"max-records": NUMBER, "page-token": TEXT, "filter": TEXT}
KEY_RANGE = LISTING | KEYS | dict.fromkeys(["min-key", "max-key", "prefix-key"], TEXT)
READING = {"with-doc": SWITCH, "for-write": SWITCH}
SINGLE = record({"reference": REFERENCE})
SEVERAL = record(EFFECTIVE | {"contents": many(record({"key": KEY, "content": CONTENT}))})


def operation(reply, query=None, body=None, required=None):
    return {"reply": reply, "query": record(required or {}, **query or {}), "body": body or {"type": "null"}}


# In a path, a reference is one segment, or several of which the last has an `@`.
TREE = "trees/([^/]+|[^@]+(@|%40)[^@/]*)"
OPERATIONS = {
    "GET config": operation(CONFIG),
    "GET trees": operation(record(PAGE | {"references": many(REFERENCE)}), LISTING | FETCH),
    "POST trees": operation(SINGLE, body=SOURCE, required={"name": NAME, "type": KIND}),
    f"GET {TREE}/history": operation(
        record(PAGE | {"logEntries": many(LOG_ENTRY)}), LISTING | FETCH | {"limit-hash": RELATIVE_HASH}
    ),
    f"GET {TREE}/entries": operation(
        record(PAGE | EFFECTIVE | {"entries": many(ENTRY)}), KEY_RANGE | {"content": SWITCH}
    ),
    f"GET {TREE}/diff/{TREE.removeprefix('trees/')}": operation(DIFF, KEY_RANGE),
    f"GET {TREE}/contents/[^/]+": operation(record(EFFECTIVE | {"content": CONTENT}), READING),
    f"GET {TREE}/contents": operation(SEVERAL, READING | KEYS),
    f"POST {TREE}/contents": operation(SEVERAL, READING, record({"requestedKeys": many(KEY) | {"minItems": 1}})),
    f"POST {TREE}/history/merge": operation(MERGE, body=MERGE_REQUEST),
    f"GET {TREE}": operation(SINGLE, FETCH),
    f"DELETE {TREE}": operation(SINGLE, {"type": KIND}),
}
