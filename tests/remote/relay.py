"""A TCP relay on loopback, which loses traffic when a test says so."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Passes connections on to the test's own server. `url` is what a client connects to."""

    def __init__(self, server):
        host, port = server.address.split(":")
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"grpc://127.0.0.1:{self._listener.getsockname()[1]}"
        self.losses = 0
        self._sockets = []
        self._lose_when = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_reply_once(self, condition):
        """Cuts the connection in place of the first bytes that the server sends after `condition` becomes true."""
        self._lose_when["reply"] = lambda _: condition()

    def lose_request_holding(self, text):
        """Cuts the connection in place of the first request that has this text."""
        self._lose_when["request"] = lambda data: text.encode() in data

    def cut(self):
        """Ends every connection."""
        while self._sockets:
            with suppress(OSError, IndexError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for source, sink, direction in [(client, server, "request"), (server, client, "reply")]:
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=(source, sink, direction), daemon=True).start()

    def _pass_on(self, source, sink, direction):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                if (condition := self._lose_when.get(direction)) and condition(data):
                    del self._lose_when[direction]
                    self.losses += 1
                    self.cut()
                    return
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
