"""A TCP relay on loopback, between a client and one of the tests' own servers, that fails on demand."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    """Stands in for the server in `url`, at `self.url`."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}", f":{self._listener.getsockname()[1]}")
        self.struck = 0
        self.sent = []
        self.flowing = threading.Event()
        self.flowing.set()
        self._plan = None
        self._lock = threading.Lock()
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def fail(self, marker, how, times=1):
        """Has `how(client, server, request)` deal with the next requests that hold `marker`."""
        self._plan = [marker, how, times]

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [client, server]
                threading.Thread(target=self._carry, args=(client, server, True), daemon=True).start()
                threading.Thread(target=self._carry, args=(server, client, False), daemon=True).start()

    def _carry(self, source, target, is_request):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                if is_request:
                    self.sent.append(data)
                    if how := self._fault_for(data):
                        return how(source, target, data)
                target.sendall(data)
            self.flowing.wait()
        hang_up(target)

    def _fault_for(self, request):
        with self._lock:
            if self._plan and self._plan[0] in request and self._plan[2] > 0:
                self._plan[2] -= 1
                self.struck += 1
                return self._plan[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.flowing.set()
        for end in [self._listener, *self._sockets]:
            hang_up(end)
            end.close()


def hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


def lose_request(client, server, _request):
    hang_up(client)
    hang_up(server)


def lose_reply(client, server, request):
    hang_up(client)
    server.sendall(request)


def deliver_late(client, server, request):
    """The client has given up, and is asking what happened, before the server even sees the request."""
    hang_up(client)
    threading.Event().wait(0.5)
    server.sendall(request)


def answer_busy(client, server, _request):
    body = b"<Error><Code>SlowDown</Code></Error>"
    client.sendall(b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    while client.recv(1 << 16):
        pass
    hang_up(server)
