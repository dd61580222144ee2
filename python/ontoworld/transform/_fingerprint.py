"""A digest of everything that decides what a transform computes, other than the data.

The walk starts at the transform and follows what it can reach: attributes, classes, code, closures, the globals that
the code names, and the user's modules. Libraries are known by name and version. File names, line numbers and the
names of the user's modules are left out, so a script and `onto run` agree.
"""

import copyreg
import enum
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ontoworld.transform._bytecode import Import, summarise
from ontoworld.transform._origin import file_of, is_user_file, is_user_function, is_user_module

_ATOMS = frozenset({type(None), bool, int, float, complex, str, type(...)})
_VIEWS = frozenset({type({}.keys()), type({}.values()), type({}.items())})
_REFLECTION = frozenset({"eval", "exec", "globals"})
_BOOKKEEPING = frozenset(
    {
        "__annotate_func__",
        "__annotations__",
        "__annotations_cache__",
        "__dataclass_fields__",
        "__dataclass_params__",
        "__doc__",
        "__firstlineno__",
        "__module__",
        "__orig_bases__",
        "__parameters__",
        "__slotnames__",
        "__world_transform__",
        "_abc_impl",
        "_value2member_map_",
    }
)


class Fingerprint(NamedTuple):
    """What a walk from a transform found."""

    digest: bytes | None
    """None if the code reaches something whose state cannot be read, such as an open connection."""
    modules: frozenset[str]
    """The user's modules that the code comes from."""


def fingerprint(transform: object, version: str) -> Fingerprint:
    """Fingerprints a transform as it is now. Equal code and state give an equal digest in any process."""
    cls = transform if isinstance(transform, type) else type(transform)
    walk = _Walk(cls.__module__.partition(".")[0])
    try:
        walk.add((version, transform))
        walk.add_module_attributes()
    except Exception:  # any object's own pickling code may refuse in any way
        return Fingerprint(None, frozenset(walk.homes))
    return Fingerprint(walk.hash.digest(), frozenset(walk.homes))


class _Walk:
    def __init__(self, package: str) -> None:
        self.package = package  # the user's, even if it is installed
        self.hash = hashlib.blake2b(digest_size=16)
        self.seen: dict[int, tuple[int, object]] = {}  # holds each object, so that no id is used twice
        self.modules: list[ModuleType] = []
        self.words: set[str] = set()
        self.homes: set[str] = set()

    def note(self, *atoms: object) -> None:
        self.hash.update(ascii(atoms).encode())

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind in _ATOMS:
            self.note(value)
        elif kind is bytes or kind is bytearray:
            self.note(kind.__name__, len(value))
            self.hash.update(value)
        elif kind is tuple:
            self.add_each("tuple", value)
        elif id(value) in self.seen:
            self.note("again", self.seen[id(value)][0])
        else:
            self.seen[id(value)] = (len(self.seen), value)
            self.add_unseen(value)

    def add_unseen(self, value: Any) -> None:
        kind = type(value)
        if kind is list or kind in _VIEWS:
            self.add_each(kind.__name__, value)
        elif kind in (dict, MappingProxyType, WeakKeyDictionary):
            self.add_each("keys", value.keys())
            self.add_each("values", value.values())
        elif kind is set or kind is frozenset:
            self.note("set", sorted(map(self.member_digest, value)))
        elif kind is FunctionType:
            self.add_function(value)
        elif isinstance(value, type):
            self.add_class(value)
        elif isinstance(value, ModuleType):
            self.add_module(value)
        elif kind is MethodType:
            self.add(("method", value.__func__, value.__self__))
        elif kind is BuiltinFunctionType:
            self.add((value.__qualname__, value.__self__))
        elif isinstance(value, staticmethod | classmethod):
            self.add((kind, value.__func__))
        elif isinstance(value, property):
            self.add((kind, value.fget, value.fset))
        elif isinstance(value, functools.cached_property):
            self.add((kind, value.func))
        elif kind is GetSetDescriptorType or kind is MemberDescriptorType:
            self.note("slot", value.__name__)
        elif any(value is stream for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
            self.note("terminal")
        else:
            self.add_object(value)

    def add_each(self, label: str, values: Iterable[object]) -> None:
        items = list(values)
        if _ATOMS.issuperset(map(type, items)):
            self.note(label, items)
            return
        self.note(label, len(items))
        for item in items:
            self.add(item)

    def add_named(self, namespace: Mapping[str, object], names: Iterable[str]) -> None:
        for name in names:
            if name in namespace:
                self.note(name)
                self.add(namespace[name])

    def member_digest(self, member: object) -> str:
        """Members of a set come in any order, so each is walked alone."""
        if type(member) in _ATOMS:
            return ascii(member)
        alone = _Walk(self.package)
        alone.seen, alone.homes = dict(self.seen), self.homes
        alone.add(member)
        alone.add_module_attributes()
        self.words |= alone.words
        return alone.hash.hexdigest()

    def add_object(self, value: Any) -> None:
        """An object is what pickling would rebuild it from."""
        reduce = copyreg.dispatch_table.get(type(value))
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(recipe, str):  # a singleton, or a wrapper such as a cached function
            self.add((type(value), recipe, getattr(value, "__wrapped__", None)))
        else:
            self.add((type(value), *recipe[:3]))
            for items in recipe[3:5]:
                self.add_each("items", items or ())
        if isinstance(recipe, str) or isinstance(value, enum.Enum):
            self.add_unpickled_state(value)

    def add_unpickled_state(self, value: object) -> None:
        """Pickling only names such an object. Attributes like `_name_` are Python's, and some of them are caches."""
        module = sys.modules.get(type(value).__module__)
        if module is None or self.is_own(module):
            state = getattr(value, "__dict__", {})
            self.add_named(
                state, sorted(name for name in state if name == "_value_" or not name[:1] == name[-1:] == "_")
            )

    def add_library(self, module: str, name: str) -> None:
        package = sys.modules.get(module.partition(".")[0])
        # Our own version is set lazily, so it would depend on what the process did before.
        version = vars(package).get("__version__") if package and package.__name__ != "ontoworld" else None
        self.note("library", module, name, version if isinstance(version, str) else None)

    def is_own(self, module: ModuleType) -> bool:
        return is_user_module(module) or module.__name__.partition(".")[0] == self.package != "ontoworld"

    def add_function(self, function: FunctionType) -> None:
        home = function.__globals__.get("__name__", "")
        code = function.__code__
        module = sys.modules.get(home)
        if is_user_file(code.co_filename) or (module and self.is_own(module)):
            self.homes.add(home)
            summary = summarise(code)
            self.hash.update(summary.digest)
            self.words |= summary.words
            self.add_named(function.__globals__, (name for name in summary.globals if name != "__name__"))
            for statement in summary.imports:
                self.add_import(statement, function.__globals__.get("__package__"))
            if module and not _REFLECTION.isdisjoint(summary.globals):
                self.add(module)
            self.add((function.__defaults__, function.__kwdefaults__, vars(function)))
        else:
            self.add_library(home, code.co_qualname)
            if module and vars(module).get(function.__name__) is function:
                return
            if registry := vars(function).get("registry"):  # singledispatch, whose closure holds a cache
                self.add(registry)
                return
        for cell in function.__closure__ or ():
            try:
                contents = cell.cell_contents
            except ValueError:
                contents = ...
            self.add(contents)

    def add_import(self, statement: Import, package: str | None) -> None:
        """Imports the user's module as the function would. A library is left unloaded, since it may be slow."""
        name = importlib.util.resolve_name("." * statement.level + statement.module, package)
        top = name.partition(".")[0]
        if top in sys.modules:
            own = self.is_own(sys.modules[top])
        else:
            spec = importlib.util.find_spec(top)
            places = [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
            own = any(place and is_user_file(place) for place in places or ())
        if own:
            importlib.__import__(name, fromlist=statement.names)
            self.add((sys.modules[top], sys.modules[name]))

    def add_class(self, cls: type) -> None:
        module = sys.modules.get(cls.__module__)
        is_written_in_python = cls.__flags__ & (1 << 9) and not cls.__flags__ & (1 << 8)  # a mutable heap type
        has_user_code = any(map(is_user_function, vars(cls).values()))
        is_library = module and not self.is_own(module) and (hasattr(module, cls.__name__) or not has_user_code)
        if is_library or not is_written_in_python:
            self.add_library(cls.__module__, cls.__qualname__)
            return
        self.homes.add(cls.__module__)
        self.add((cls.__name__, type(cls), cls.__bases__))
        self.add_named(vars(cls), sorted(vars(cls).keys() - _BOOKKEEPING))

    def add_module(self, module: ModuleType) -> None:
        if not self.is_own(module):
            self.add_library(module.__name__, "")
            return
        self.homes.add(module.__name__)
        self.modules.append(module)
        filename = file_of(module)
        if filename and os.path.isfile(filename):
            status = os.stat(filename)
            self.hash.update(_file_digest(filename, status.st_mtime_ns, status.st_size))
        # A package gains attributes as its submodules load; those in use are found by name.
        for name, value in sorted(vars(module).items()):
            source = sys.modules.get(value.__module__) if isinstance(value, FunctionType | type) else value
            if (
                isinstance(source, ModuleType)
                and source.__name__ != f"{module.__name__}.{name}"
                and self.is_own(source)
            ):
                self.add(source)

    def add_module_attributes(self) -> None:
        """Adds what any reached code may take from a reached module, until that reaches nothing new."""
        done: set[tuple[int, str]] = set()
        while waiting := [
            (place, name)
            for place, module in enumerate(self.modules)
            for name in sorted(self.words & vars(module).keys())
            if (place, name) not in done and not name.startswith("__")
        ]:
            done.update(waiting)
            for place, name in waiting:
                self.add_named(vars(self.modules[place]), [name])


@functools.lru_cache(maxsize=1024)
def _file_digest(filename: str, modified: int, size: int) -> bytes:
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "blake2b").digest()
