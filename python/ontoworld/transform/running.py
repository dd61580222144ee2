"""The methods by which a branch runs transforms."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypedDict, TypeVar, Unpack

from ontoworld import _native
from ontoworld._arguments import limit_of, names_wrong_arguments
from ontoworld.errors import ArgumentError, InvalidError
from ontoworld.transform.declaration import OnConflict
from ontoworld.transform.results import RunRecord, ScheduleEvent, TransformResult

_Result = TypeVar("_Result")


class RunOptions(TypedDict, total=False):
    """The keyword arguments of a run."""

    full: bool
    """Recompute everything, even what is up to date."""
    workers: int | None
    """How many processes compute a `per=` transform, this one included. By default, large runs use every core."""
    shard_size: int | None
    """How many `per` entities one call of `compute` is given."""
    cluster: object
    """A Dask scheduler's address, or a `distributed.Client`, whose workers compute a `per=` transform."""
    on_conflict: OnConflict | None
    max_change_ratio: float | None
    dry_run: bool
    """Compute and validate, but land nothing. The result has the `diff`."""
    verify: bool
    """Fail unless the result equals that of a full run, sharded differently."""
    timeout: float | timedelta | None
    """Fail after this long; a number is in seconds."""


def _encode(options: RunOptions) -> str:
    if unknown := sorted(options.keys() - RunOptions.__optional_keys__):
        raise ArgumentError(f"a run has no option {unknown[0]!r}; it has {', '.join(RunOptions.__annotations__)}")
    given = {name: value for name, value in options.items() if value is not None}
    if "timeout" in given:
        given["timeout"] = _seconds("timeout", given["timeout"])
    if "cluster" in given:
        from ontoworld.transform._cluster import address_of

        given["cluster"] = address_of(given["cluster"])
    for name, value in given.items():
        if name in ("workers", "shard_size") and not (type(value) is int and value > 0):
            raise InvalidError(f"{name} must be a whole number above 0, not {value!r}")
        if name == "max_change_ratio":
            _amount(name, value)
        if name in ("full", "dry_run", "verify") and not isinstance(value, bool):
            raise InvalidError(f"{name} must be True or False, not {value!r}")
    return json.dumps(given, default=repr)


def _seconds(name: str, value: object) -> float:
    return _amount(name, value.total_seconds() if isinstance(value, timedelta) else value)


def _amount(name: str, value: object) -> float:
    if not (isinstance(value, int | float) and 0 <= value < 1e12):
        raise InvalidError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return value


@names_wrong_arguments
class RunsTransforms:
    """Part of `Branch`. Wherever several transforms are taken, give a list, a Python file or a folder."""

    name: str
    _world: _native.World

    def run(self, transform: object, **options: Unpack[RunOptions]) -> TransformResult:
        """Runs a transform, given as a class or an instance. It lands whole or not at all.

        A failure is returned, not raised: call `raise_for_status()` on the result. Ctrl-C cancels the run.
        """
        return self._runner().run(transform, _encode(options))

    def run_all(
        self, transforms: object, only: str | Sequence[str] = (), **options: Unpack[RunOptions]
    ) -> list[TransformResult]:
        """Runs what is stale, or `only` those named, in dependency order. All of them land in one step, or none."""
        return self._runner().run_all(transforms, _as_names(only), _encode(options))

    async def run_async(self, transform: object, **options: Unpack[RunOptions]) -> TransformResult:
        """`run` on another thread. Cancelling the task cancels the run, unless it has already landed."""
        return await self._in_thread(lambda runner: runner.run(transform, _encode(options)))

    async def run_all_async(
        self, transforms: object, only: str | Sequence[str] = (), **options: Unpack[RunOptions]
    ) -> list[TransformResult]:
        """`run_all` on another thread, cancelled like `run_async`."""
        return await self._in_thread(lambda runner: runner.run_all(transforms, _as_names(only), _encode(options)))

    def runs(self, transform: str | None = None, limit: int = 50) -> list[RunRecord]:
        """The world's past runs, on any branch, newest first; with `transform`, only those of that name."""
        return [RunRecord._from(run) for run in self._runner().runs(transform, limit_of("limit", limit) or 0)]

    def run_record(self, id: str) -> RunRecord:
        """One of the world's past runs, by its id or the start of it."""
        return RunRecord._from(self._runner().run_record(id))

    def schedule(
        self,
        transforms: object,
        *,
        watch: bool = False,
        once: bool = False,
        retries: int = 2,
        retry_delay: float | timedelta = 30,
        poll: float | timedelta = 1,
        on_event: Callable[[ScheduleEvent], object] = print,
    ) -> None:
        """Runs transforms in this process as they fall due, until Ctrl-C or until `on_event` raises.

        With `watch`, a transform also runs whenever its inputs change. With `once`, it runs what is due now and
        returns, or raises `TransformError` if a run failed every attempt. A number is a time in seconds.
        """
        attempts = min(limit_of("retries", retries) or 0, 2**32 - 1)
        settings = bool(watch), bool(once), attempts, _seconds("retry_delay", retry_delay), _seconds("poll", poll)
        self._runner().schedule(
            transforms,
            settings,
            lambda raw, text: on_event(ScheduleEvent(raw["event"], raw.get("transform"), raw.get("error"), text)),
        )

    def _runner(self, cancellation: _native.Cancellation | None = None) -> _native.Runner:
        return _native.Runner(self._world, self.name, cancellation)

    async def _in_thread(self, work: Callable[[_native.Runner], _Result]) -> _Result:
        import asyncio  # slow to import, and most programs never need it

        cancellation = _native.Cancellation()
        running = asyncio.ensure_future(asyncio.to_thread(work, self._runner(cancellation)))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            cancellation.cancel()
            # The caller goes on only once the run's branch is gone.
            with contextlib.suppress(Exception):
                await running
            raise


def _as_names(only: str | Sequence[str]) -> list[str]:
    return [only] if isinstance(only, str) else list(only)
