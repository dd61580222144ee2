"""Checks on arguments that the native module could only refuse with a built-in exception."""

from __future__ import annotations

import functools
import inspect
import operator
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ParamSpec, TypeVar

from ontoworld._hints import warn
from ontoworld.errors import ArgumentError, InvalidError

_Class = TypeVar("_Class", bound=type)
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_TEXT, _PATH = (str,), (str, os.PathLike)
#: By the text of an annotation: the types that it allows, and their name in an error.
_EXPECTED: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("str", "Baseline", "LoadMode", "Role", "Strategy"), (_TEXT, "text")),
    **dict.fromkeys(("FilePath", "str | os.PathLike[str]"), (_PATH, "a path")),
    "bool": ((bool,), "True or False"),
    "SchemaSource": ((*_PATH, Mapping), "a path or a dict"),
}


def names_wrong_arguments(owner: _Class) -> _Class:
    """Applies `naming_wrong_arguments` to a class's public methods."""
    for name, member in list(vars(owner).items()):
        if inspect.isfunction(member) and not name.startswith("_") and not inspect.iscoroutinefunction(member):
            setattr(owner, name, naming_wrong_arguments(member))
    return owner


def naming_wrong_arguments(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Turns the native module's `TypeError` into one that names the argument. A call that works checks nothing."""

    @functools.wraps(function)
    def call(*positional: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        __tracebackhide__ = True  # IPython and pytest leave this frame out
        try:
            return function(*positional, **keywords)
        except TypeError as error:
            if isinstance(error, ArgumentError) or not (wrong := _first_wrong(function, positional, keywords)):
                raise
        raise ArgumentError(f"{function.__name__}(): {wrong}")

    return call


def _first_wrong(function: Callable[..., Any], positional: tuple[Any, ...], keywords: dict[str, Any]) -> str | None:
    for name, annotation, value in _annotated(function, positional, keywords):
        required = annotation.removesuffix(" | None")
        kinds, words = _EXPECTED.get(required, ((object,), ""))
        if not isinstance(value, kinds) and not (value is None and required != annotation):
            return f"{name} must be {words}, not {'None' if value is None else type(value).__name__}"
    return None


def _annotated(
    function: Callable[..., Any], positional: tuple[Any, ...], keywords: dict[str, Any]
) -> Iterator[tuple[str, str, object]]:
    """The name, annotation and value of each argument; nothing if they do not fit, which Python itself explains."""
    try:
        given = inspect.signature(function).bind(*positional, **keywords).arguments
    except TypeError:
        return
    for name, value in given.items():
        annotation = str(function.__annotations__.get(name))
        if annotation.startswith("Unpack["):
            fields = function.__globals__[annotation.removeprefix("Unpack[").removesuffix("]")].__annotations__
            for option in filter(fields.__contains__, value):
                yield option, f"{fields[option].__forward_arg__} | None", value[option]
        else:
            yield name, annotation, value


def limit_of(name: str, given: Any) -> int | None:
    """A limit on a count, or `None` for none. One too large for a machine word can never be reached, and is cut."""
    if given is None:
        return None
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < 0:
        raise InvalidError(f"{name} must be a whole number that is not negative, not {given!r}")
    return min(operator.index(given), sys.maxsize)


def check_parameters(query: str, parameters: Mapping[str, object]) -> None:
    """`sql` ignores a keyword that its statement does not use, which must not pass for an option of `load`'s."""
    for name in ("dry_run", "message", "author"):
        if parameters.get(name) is None or parameters[name] is False or re.search(rf"\${name}\b", query):
            continue
        problem = f"sql() takes {name}= as the parameter ${name}, which the statement does not use"
        if name == "dry_run":
            raise InvalidError(problem, "for a dry run, use tx = branch.transaction(), tx.sql(…) and tx.preview()")
        warn(f"{problem}. For the commit's {name}, use branch.transaction({name}=…)")
