"""Records what a transform prints, without mixing it with what other threads print."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TextIO

Echo = Literal["as_written", "stderr"]

LIMIT = 64 * 1024
"""The most characters kept from one call. The end is kept, since it is nearest to a failure."""


class Recording:
    """The text printed inside one `capture` block."""

    def __init__(self, echo: Echo) -> None:
        self.echo = echo
        self._parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._parts.append(text)
        self._size += len(text)
        if self._size > 2 * LIMIT:
            self._parts, self._size = [self.text()], LIMIT

    def text(self) -> str:
        text = "".join(self._parts)
        return text if len(text) <= LIMIT else "[…]\n" + text[-LIMIT:]


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)
_lock = threading.Lock()
_users = 0


class _Tap:
    """Stands in for a standard stream while any thread is recording."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        recording = _current.get()
        if recording is None:
            return self.stream.write(text)
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        recording.add(text)
        if recording.echo == "as_written":
            self.stream.write(text)
        else:
            getattr(sys.stderr, "stream", sys.stderr).write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def capture(recording: Recording) -> Iterator[None]:
    """Records this thread's writes to `sys.stdout` and `sys.stderr`, and shows them where its `echo` says."""
    global _users
    with _lock:
        _users += 1
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            if stream is not None and not isinstance(stream, _Tap):
                setattr(sys, name, _Tap(stream))
    token = _current.set(recording)
    try:
        yield
    finally:
        _current.reset(token)
        with _lock:
            _users -= 1
            for name in ("stdout", "stderr"):
                if _users == 0 and isinstance(tap := getattr(sys, name), _Tap):
                    setattr(sys, name, tap.stream)
