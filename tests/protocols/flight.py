"""Two ways to speak Flight SQL: the ADBC driver, and bare Flight calls for what ADBC has no method for."""

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight


def connect(tenant, role="writer", *, options=None, **headers):
    """An ADBC connection. `world` and `ref` become headers."""
    settings = options or {"adbc.flight.sql.authorization_header": f"Bearer {tenant.token(role)}"}
    settings |= {f"adbc.flight.sql.rpc.call_header.x-onto-{name}": value for name, value in headers.items()}
    return dbapi.connect(tenant.server.url, db_kwargs=settings, autocommit=True)


def table(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def column(connection, sql, parameters=None):
    return table(connection, sql, parameters).column(0).to_pylist()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """A protobuf message whose fields, numbered from 1, are text, bytes, true or absent."""
    encoded = b""
    for number, value in enumerate(fields, 1):
        if value is True:
            encoded += bytes([number << 3, 1])
        elif value is not None:
            data = value.encode() if isinstance(value, str) else value
            encoded += bytes([number << 3 | 2]) + varint(len(data)) + data
    return encoded


def command(name, *fields):
    return message(f"type.googleapis.com/arrow.flight.protocol.sql.{name}", message(*fields))


def fields_of(encoded):
    """The fields of a message that holds only text and bytes, by number."""
    found, data = {}, iter(encoded)
    for tag in data:
        length, shift = 0, 0
        for byte in data:
            length, shift = length | (byte & 127) << shift, shift + 7
            if byte < 128:
                break
        found[tag >> 3] = bytes(next(data) for _ in range(length))
    return found


class Bare:
    def __init__(self, tenant, role="writer", **headers):
        self.client = flight.connect(tenant.server.url)
        pairs = [(f"x-onto-{name}".encode(), value.encode()) for name, value in headers.items()]
        self.options = flight.FlightCallOptions(
            headers=[(b"authorization", f"Bearer {tenant.token(role)}".encode()), *pairs]
        )

    def info(self, *asked):
        return self.client.get_flight_info(flight.FlightDescriptor.for_command(command(*asked)), self.options)

    def fetch(self, info):
        [endpoint] = info.endpoints
        rows = self.client.do_get(endpoint.ticket, self.options).read_all()
        assert rows.schema == info.schema
        return rows

    def rows(self, *asked):
        return self.fetch(self.info(*asked)).to_pylist()

    def put(self, rows, *asked, options=None):
        """Sends a command with a table, and returns the encoded answer."""
        descriptor = flight.FlightDescriptor.for_command(command(*asked))
        writer, answers = self.client.do_put(descriptor, rows.schema, options or self.options)
        with writer:
            writer.write_batch(rows)
            writer.done_writing()
            answer = answers.read()
        return answer.to_pybytes()

    def prepare(self, sql):
        """The handle, the columns and the parameters."""
        action = flight.Action("CreatePreparedStatement", command("ActionCreatePreparedStatementRequest", sql))
        [result] = self.client.do_action(action, self.options)
        parts = fields_of(fields_of(result.body.to_pybytes())[2])
        return parts[1], *(pa.ipc.read_schema(pa.py_buffer(parts[number])) for number in (2, 3))
