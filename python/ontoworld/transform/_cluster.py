"""Computes a run's shards on a Dask cluster. Only code, shard bounds and the names of staged files cross it."""

from __future__ import annotations

import pickle
import queue
import threading
import uuid
import weakref
from dataclasses import dataclass, field
from typing import Any

from ontoworld import _native
from ontoworld.errors import InvalidError, TransformError

_CONNECT_SECONDS = 10
_given_clients: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_on_worker = threading.local()


def address_of(cluster: object) -> str:
    """The text by which a run names a cluster. A client is remembered under it, with its settings."""
    if isinstance(cluster, str) and cluster:
        return cluster
    if isinstance(cluster, _dask().Client):
        name = f"client-{id(cluster)}"
        _given_clients[name] = cluster
        return name
    raise InvalidError(f"cluster must be a scheduler's address or a distributed.Client, not {cluster!r}")


def _dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise InvalidError("a run on a cluster needs Dask", "install it: pip install 'ontoworld[cluster]'") from None
    return distributed


@dataclass(frozen=True)
class _Task:
    """Dask logs the arguments of a task that fails, and a shard holds the store's password."""

    run: str
    shard: bytes = field(repr=False)


class ClusterRun:
    """The tasks of one run."""

    def __init__(self, address: str, code: bytes) -> None:
        self._client: Any = _given_clients.get(address)
        self._owns_client = self._client is None
        if self._client is None:
            try:
                self._client = _dask().Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                message = f"cannot reach the Dask scheduler at {address}: {error}"
                raise TransformError(message, "give an address such as tcp://scheduler:8786") from None
        self._code = code
        self._futures: list[Any] = []
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.capacity: int = sum(self._client.nthreads().values())

    def submit(self, shards: list[bytes]) -> None:
        """Makes a task of each shard."""
        run = uuid.uuid4().hex
        # A task of its own, so that the code is sent once, and again if every worker that had it is lost.
        code = self._client.submit(bytes, self._code, key=f"onto-code-{run}")
        keys = [f"onto-shard-{run}-{number}" for number in range(len(shards))]
        self._futures = self._client.map(_compute, [_Task(run, shard) for shard in shards], key=keys, code=code)
        for future in self._futures:
            future.add_done_callback(self._finished.put)

    def next_reply(self, seconds: float) -> bytes | None:
        """The reply to some shard, if one comes in time."""
        try:
            future = self._finished.get(timeout=seconds)
        except queue.Empty:
            return None
        try:
            reply: bytes = future.result(timeout=seconds * 100)
        except Exception as error:
            if isinstance(error, TimeoutError) and future.status != "error":
                # Its worker was lost before the reply was fetched, so it is being computed again.
                self._finished.put(future)
                return None
            message = f"the cluster could not compute a shard: {type(error).__name__}: {error}"
            raise TransformError(message, "each worker needs ontoworld and the libraries that the code uses") from None
        future.release()
        return reply

    def close(self) -> None:
        """Gives up the tasks that are left."""
        for future in self._futures:
            future.release()
        if self._owns_client:
            self._client.close()


def _compute(task: _Task, code: bytes) -> bytes:
    """Runs on a worker. Each thread keeps the store open, and whole inputs loaded, for the run's next shard."""
    if getattr(_on_worker, "run", None) != task.run:
        _on_worker.worker, _on_worker.run = _native.ShardWorker(pickle.loads(code)), task.run
    reply: bytes = _on_worker.worker.run(task.shard)
    return reply
