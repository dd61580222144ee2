"""Work that keeps a server busy, sent as raw gRPC so that a test decides when its client reads or leaves."""

import grpc
import pyarrow as pa

import ontoworld as ow

ENDLESS = "SELECT sum((a.id + b.id + c.id + d.id) % 7) FROM Number a, Number b, Number c, Number d"
BULKY, BULKY_BYTES = "SELECT repeat('x', 10000) AS text FROM Number", 20_000_000


def seed_numbers(location):
    """The main branch of a new world `numbers`, which holds 2,000 of them."""
    main = ow.connect(location).create_world("numbers").branch()
    main.apply_schema({"entity": {"Number": {"properties": {"id": "int", "name": "string"}}}})
    main.load("Number", pa.table({"id": range(2000)}))
    return main


def open_channel(server):
    """A connection of its own, which takes in little more than its client has read."""
    options = {"grpc.use_local_subchannel_pool": 1, "grpc.http2.bdp_probe": 0, "grpc.enable_http_proxy": 0}
    return grpc.insecure_channel(server.address, list(options.items()))


def field(number, content):
    """A field of text, or of another message, as Protocol Buffers encode it."""
    content = content.encode() if isinstance(content, str) else content
    length, left = b"", len(content)
    while left >= 128:
        length, left = length + bytes([left % 128 + 128]), left // 128
    return bytes([number << 3 | 2]) + length + bytes([left]) + content


def bearer(server):
    return [("authorization", f"Bearer {server.token()}")]


def query(server, channel, sql):
    """Starts a query on `numbers`; the call gives the messages of its reply."""
    request = field(1, "numbers") + field(2, "main") + field(4, field(1, sql))
    return channel.unary_stream("/ontoworld.v1.DataService/Query")(request, metadata=bearer(server))


def watch(server, channel):
    call = channel.unary_stream("/ontoworld.v1.WorldManagerService/WatchBranch")
    return call(field(1, "numbers") + field(2, "main"), metadata=bearer(server))


def refusal(call):
    """The status and text with which a streaming call ends."""
    try:
        for _ in call:
            pass
    except grpc.RpcError as error:
        return error.code().name, error.details()
    return "OK", ""
