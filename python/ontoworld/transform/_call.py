"""One call of a transform's `compute`."""

import contextvars
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any

from ontoworld._hints import warn
from ontoworld._tables import is_table
from ontoworld.errors import TransformError
from ontoworld.transform._capture import Echo, Recording, capture
from ontoworld.transform._tracebacks import describe_failure


class _Stopped(BaseException):
    """Raised inside a `compute` whose run has ended. `except Exception` does not catch it."""


class Call:
    """Runs on the caller's thread, or on its own so that the caller can give up waiting."""

    def __init__(self, compute: Callable[[Any], object], ctx: Any, echo: Echo) -> None:
        self._compute = compute
        self._ctx = ctx
        self._recording = Recording(echo)
        self._thread: threading.Thread | None = None
        self._ended = threading.Event()
        self.failure: str | None = None

    def run(self) -> None:
        """Calls `compute`, and notes how it failed. Only Ctrl-C is raised."""
        with capture(self._recording):
            try:
                returned = self._compute(self._ctx)
                _refuse_unfinished(returned)
                if is_table(returned) and not any(self._ctx.get_change_summary().values()):
                    warn("compute returned a table and wrote nothing. To write it, call ctx.write(output, table)")
            except (KeyboardInterrupt, _Stopped):
                raise
            except BaseException as error:
                self.failure = describe_failure(error)

    def start(self) -> None:
        """Begins `run` on a new thread."""
        variables = contextvars.copy_context()
        self._thread = threading.Thread(target=variables.run, args=(self._run_apart,), name="compute", daemon=True)
        self._thread.start()

    def _run_apart(self) -> None:
        try:
            self.run()
        except (KeyboardInterrupt, _Stopped):
            self.failure = "compute was interrupted"
        finally:
            self._ended.set()

    def wait(self, seconds: float) -> bool:
        """Whether the thread has ended, after waiting at most this long."""
        return self._ended.wait(seconds)

    def finish(self) -> str:
        """Stops the thread if it is still computing, and returns what was printed.

        A thread that is blocked outside Python stops when it returns there. Its writes are discarded.
        """
        if self._thread and self._thread.ident and not self._ended.is_set():
            import ctypes

            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread.ident), ctypes.py_object(_Stopped))
        return self._recording.text().encode(errors="backslashreplace").decode()


def _refuse_unfinished(returned: object) -> None:
    """Calling a coroutine or generator function runs none of its code, which must not pass for success."""
    if isinstance(returned, Coroutine):
        returned.close()
    if isinstance(returned, Coroutine | Generator | AsyncGenerator):
        raise TransformError(
            "compute must be a plain method, without async or yield",
            "write through ctx; to await something, call asyncio.run inside compute",
        )
