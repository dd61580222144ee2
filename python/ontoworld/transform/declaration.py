"""How a transform says what it is, what it reads and what it writes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeVar

from ontoworld.errors import TransformError

OnConflict = Literal["reject", "retry", "property_level"]
"""What a run does when its branch moved while it was computing."""

_Class = TypeVar("_Class", bound=type)


def _names(value: str | Sequence[str] | None, option: str) -> tuple[str, ...] | None:
    if value is None:
        return None
    try:
        names = (value,) if isinstance(value, str) else tuple(value)
    except TypeError:
        names = None
    if names is None or not all(isinstance(name, str) for name in names):
        raise TransformError(f"{option} must be a name or a list of names, not {value!r}")
    return tuple(sorted(names)) if isinstance(value, set | frozenset) else names


def _expect(owner: object, kind: type | tuple[type, ...], what: str, *options: str, optional: bool = False) -> None:
    for option in options:
        value = getattr(owner, option)
        if not isinstance(value, kind) and not (optional and value is None):
            raise TransformError(f"{type(owner).__name__}: {option} must be {what}, not {value!r}")


@dataclass(frozen=True, eq=False)
class Input:
    """An entity type that a transform reads. Declare it as an attribute of the class."""

    type: str
    properties: Sequence[str] | None = None
    """The properties to read; the key always comes. If left out, all that are not computed from this transform."""
    _: KW_ONLY
    incremental: bool = False
    """Whether `ctx.read_changes` hands this input's changes to hand-written incremental code."""
    via: str | Sequence[str] | None = None
    """Under `per=`, the reference or references to follow, where the schema offers several."""
    whole: bool = False
    """Under `per=`, see every row. A change to any of them then recomputes everything."""

    def __post_init__(self) -> None:
        _expect(self, str, "the name of an entity type", "type")
        _expect(self, bool, "True or False", "incremental", "whole")
        object.__setattr__(self, "properties", _names(self.properties, "properties"))
        object.__setattr__(self, "via", _names(self.via, "via"))


@dataclass(frozen=True, eq=False)
class Output:
    """An entity or link type that a transform writes. Declare it as an attribute of the class."""

    type: str
    properties: Sequence[str] | None = None
    """The properties to write; all if left out."""
    _: KW_ONLY
    relationship: bool = False
    """Whether the type is a link type."""
    replace: bool = False
    """Whether what a run no longer writes is removed."""

    def __post_init__(self) -> None:
        _expect(self, str, "the name of an entity type", "type")
        _expect(self, bool, "True or False", "relationship", "replace")
        object.__setattr__(self, "properties", _names(self.properties, "properties"))


@dataclass(frozen=True)
class WorldTransform:
    """Marks a class with a `compute(self, ctx)` method as a transform: `@WorldTransform(name="scoring")`."""

    name: str | None = None
    """The name in commits, run history and checkpoints; the name of the class if left out."""
    _: KW_ONLY
    description: str = ""
    version: str = "1.0.0"
    """Changing it forces a full run."""
    schedule: str | None = None
    """A cron expression, for `onto schedule`."""
    timezone: str | None = None
    """The IANA zone of `schedule`; UTC if left out."""
    incremental: bool = False
    """Whether `compute` handles changes itself, through `ctx.read_changes`."""
    per: str | None = None
    """A type whose entities can be computed apart from each other, which makes runs incremental and parallel."""
    volatile: bool = False
    """Whether the result depends on something outside the world, so that every run is a full one."""
    on_conflict: OnConflict = "property_level"
    max_change_ratio: float | None = None
    """The share of the world's entities that one run may overwrite or delete; 0.5 if left out."""

    def __post_init__(self) -> None:
        if isinstance(self.name, type):
            raise TransformError("WorldTransform needs parentheses", 'write @WorldTransform(name="...")')
        _expect(self, str, "text", "description", "version", "on_conflict")
        _expect(self, str, "text", "name", "schedule", "timezone", "per", optional=True)
        _expect(self, bool, "True or False", "incremental", "volatile")
        _expect(self, (int, float), "a number", "max_change_ratio", optional=True)

    def __call__(self, cls: _Class) -> _Class:
        if not isinstance(cls, type):
            raise TransformError(f"WorldTransform decorates a class, not {cls!r}")
        if not callable(getattr(cls, "compute", None)):
            raise TransformError(f"{cls.__name__} has no compute method", "add def compute(self, ctx)")
        cls.__world_transform__ = self  # type: ignore[attr-defined]
        return cls


def settings_of(transform: object) -> WorldTransform | None:
    """The decorator of a transform's class, or of a class that it inherits from."""
    settings = getattr(transform if isinstance(transform, type) else type(transform), "__world_transform__", None)
    return settings if isinstance(settings, WorldTransform) else None


def is_transform(value: object) -> bool:
    """Whether a value is a class that is itself decorated, or an instance of a transform."""
    if isinstance(value, type) and "__world_transform__" not in vars(value):
        return False
    return settings_of(value) is not None


def declared_by(transform: object) -> dict[str, Input | Output]:
    """A transform's inputs and outputs by attribute name, whether inherited, its class's or its own."""
    attributes: dict[str, object] = {}
    for holder in (*reversed(type(transform).__mro__), transform):
        attributes.update(getattr(holder, "__dict__", {}))
    return {name: value for name, value in attributes.items() if isinstance(value, Input | Output)}
