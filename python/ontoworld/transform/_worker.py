"""A child process that computes what its parent sends. The native module describes the messages."""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import BinaryIO

from ontoworld import _native


def serve() -> None:
    """Answers the parent until it closes the pipe or dies."""
    inbox, replies = _connect()
    try:
        worker = _native.ShardWorker(pickle.loads(inbox.get()))
    except Exception as error:
        _send(replies, f"{type(error).__name__}: {error}".encode(errors="replace"))
        return
    _send(replies, b"")
    while True:
        reply = worker.run(inbox.get())
        sys.stdout.flush()
        _send(replies, reply)


def host() -> None:
    """Holds the transforms at the path in the arguments for a server, until it closes the pipe or dies."""
    # Ctrl-C reaches the server too, which decides what becomes of the run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox, replies = _connect()
    _native.host_transforms(sys.argv.pop(), inbox.get, lambda piece: _send(replies, piece))


def _connect() -> tuple[queue.SimpleQueue[bytes], BinaryIO]:
    requests, replies = _take_over_pipes()
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    return inbox, replies


def _take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves the pipes off the standard streams, where the user's code and its libraries could disturb them."""
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[bytes]) -> None:
    """Reads on a thread of its own, so that the parent's death ends this process even in the middle of a shard."""
    while len(header := requests.read(8)) == 8:
        length = int.from_bytes(header, "little")
        if len(message := requests.read(length)) < length:
            break
        inbox.put(message)
    os._exit(0)


def _send(replies: BinaryIO, message: bytes) -> None:
    try:
        replies.write(len(message).to_bytes(8, "little"))
        replies.write(message)
        replies.flush()
    except BrokenPipeError:
        os._exit(0)
