"""A transform in the form that the native module takes."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ontoworld.errors import TransformError
from ontoworld.transform._call import Call
from ontoworld.transform._capture import Echo, Recording, capture
from ontoworld.transform._fingerprint import fingerprint
from ontoworld.transform._tracebacks import describe_failure
from ontoworld.transform.declaration import Input, Output, declared_by, settings_of
from ontoworld.transform.loading import load_transforms


class Runnable:
    """An instance of a transform, with its declaration and its fingerprint as of now."""

    def __init__(self, transform: object, echo: Echo) -> None:
        settings = settings_of(transform)
        if settings is None:
            is_several = isinstance(transform, str | os.PathLike | list | tuple)
            hint = "run_all takes a list, a file or a folder" if is_several else "decorate it with @WorldTransform(...)"
            raise TransformError(f"{transform!r} is not a transform", hint)
        self._settings = settings
        self._echo = echo
        with capture(Recording(echo)):
            self._instance = _instantiate(transform) if isinstance(transform, type) else transform
            self._code = fingerprint(self._instance, settings.version)
        declared = declared_by(self._instance).items()
        self.inputs = [(name, member) for name, member in declared if isinstance(member, Input)]
        self.outputs = [(name, member) for name, member in declared if isinstance(member, Output)]
        self.on_conflict = settings.on_conflict
        self.fingerprint = self._code.digest.hex() if self._code.digest else None

    def spec(self) -> str:
        """The engine's `TransformSpec` as JSON, but for `on_conflict`."""
        spec = {option: value for option, value in vars(self._settings).items() if option != "on_conflict"}
        if spec["name"] is None:
            spec["name"] = type(self._instance).__name__
        spec["inputs"] = [{**_member_spec(name, member), "via": member.via or ()} for name, member in self.inputs]
        spec["outputs"] = [_member_spec(name, member) for name, member in self.outputs]
        return json.dumps(spec)

    def prepare_call(self, ctx: object) -> Call:
        """A call of `compute` that has not begun."""
        return Call(self._instance.compute, ctx, self._echo)  # type: ignore[attr-defined]

    def worker_recipe(self) -> tuple[list[str], bytes] | None:
        """The command that starts a worker and the pickle to send it; `None` if the run must stay here."""
        from ontoworld.transform import _shipping

        try:
            return _shipping.worker_command(), _shipping.pack(self._instance, self._code.modules)
        except Exception as error:
            _shipping.warn_local(f"{type(error).__name__}: {error}")
            return None

    def on_cluster(self, address: str) -> object:
        """A `ClusterRun` of this transform."""
        from ontoworld.transform import _cluster, _shipping

        try:
            code = _shipping.pack(self._instance, self._code.modules)
        except Exception as error:
            message = f"the transform cannot be sent to a cluster: {type(error).__name__}: {error}"
            raise TransformError(message, "open files, locks and connections inside compute") from None
        return _cluster.ClusterRun(address, code)


def _member_spec(name: str, member: Input | Output) -> dict[str, Any]:
    spec = {**vars(member), "name": name}
    spec["entity"] = spec.pop("type")
    return spec


def _instantiate(cls: type) -> object:
    try:
        return cls()
    except Exception as error:
        hint = f"if it takes arguments, give an instance instead of the class: {cls.__name__}(...)"
        raise TransformError(f"cannot create {cls.__name__}: {describe_failure(error)}", hint) from None


def as_list(given: object) -> list[object]:
    """One transform or path, or several, as a list in which each path is text."""
    several = isinstance(given, Iterable) and not isinstance(given, str) and settings_of(given) is None
    items = list(given) if several and isinstance(given, Iterable) else [given]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def load(path: Path, echo: Echo) -> list[object]:
    """The transforms of a file or folder. What it prints while loading goes where `echo` says."""
    with capture(Recording(echo)):
        return load_transforms(path)
