"""The reading part of an Iceberg REST catalog, in front of PyIceberg's SQL catalog."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

from pyiceberg.exceptions import NoSuchTableError

TOKEN = "the-catalogs-token"
CLIENT, SECRET = "loader", "the-clients-secret"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if (self.path, form["client_id"], form["client_secret"]) == ("/v1/oauth/tokens", [CLIENT], [SECRET]):
            return self.reply(200, {"access_token": TOKEN, "token_type": "bearer"})
        return self.reply(401, {"error": "invalid_client", "error_description": f"not {form['client_secret']}"})

    def do_GET(self):
        # Like a careless server, it repeats the secret that it refuses.
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.refuse(401, "NotAuthorizedException", f"unknown: {self.headers['Authorization']}")
        if self.path.startswith("/v1/config"):
            return self.reply(200, {"defaults": {}, "overrides": {"prefix": "lake"}})
        namespace, name = map(unquote, self.path.removeprefix("/v1/lake/namespaces/").split("/tables/"))
        try:
            table = self.server.catalog.load_table((*namespace.split("\x1f"), name))
        except NoSuchTableError as missing:
            return self.refuse(404, "NoSuchTableException", str(missing))
        metadata = json.loads(table.metadata.model_dump_json())
        body = {"metadata-location": table.metadata_location, "metadata": metadata, "config": self.server.lent}
        return self.reply(200, body)

    def refuse(self, status, kind, message):
        self.reply(status, {"error": {"message": message, "type": kind, "code": status}})

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def rest_front(catalog, lent=None):
    """Gives its address. `lent` is the configuration that it sends with each table."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.catalog, server.lent = catalog, lent or {}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
