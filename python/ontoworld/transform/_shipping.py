"""Sends a transform to worker processes."""

import functools
import io
import marshal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

import cloudpickle

from ontoworld.transform._origin import is_user_function

# A fresh interpreter that imports what this one can, and never runs the user's script again.
# The parent hears Ctrl-C too, and ends its workers.
_BOOTSTRAP = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from ontoworld.transform._worker import serve
serve()
"""
_registry_lock = threading.Lock()
_CachedFunction = type(functools.cache(len))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names of code, for tracebacks, and sends cached functions by value instead of by name."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is _CachedFunction and is_user_function(value.__wrapped__):
            return _cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cache(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def worker_command() -> list[str]:
    """The program and arguments that start a worker."""
    return [sys.executable, "-P", "-c", _BOOTSTRAP, *map(str, sys.path)]


def pack(transform: object, modules: Iterable[str]) -> bytes:
    """Pickles a transform with the user's code as it is in memory.

    A worker that imported the user's modules itself would miss a setting changed at run time, and would see a file
    edited since. It would then compute something other than what this process does.
    """
    with _registry_lock:
        names = set(modules) - cloudpickle.list_registry_pickle_by_value()
        added = [sys.modules[name] for name in names if name in sys.modules and sys.modules[name].__name__ == name]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickle = io.BytesIO()
            _Pickler(pickle).dump(transform)
            return pickle.getvalue()
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def warn_local(reason: str) -> None:
    """Says why a run that could use several processes uses one."""
    message = f"the transform cannot be sent to worker processes, so it runs in this one ({reason})"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
