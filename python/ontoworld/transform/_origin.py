"""Tells the user's own code from Python's, from installed libraries' and from ours."""

import functools
import os
import site
import sys
import sysconfig
from types import FunctionType, ModuleType

_PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__))) + os.sep
_EXAMPLES = os.path.join(_PACKAGE, "examples") + os.sep


@functools.cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)


@functools.cache
def is_our_file(filename: str) -> bool:
    """Whether a file is part of this package. The examples count as a user's code."""
    path = os.path.realpath(filename)
    return path.startswith(_PACKAGE) and not path.startswith(_EXAMPLES)


@functools.cache
def is_user_file(filename: str) -> bool:
    """Whether code compiled under this name is the user's: a script, a notebook cell or a module of theirs."""
    if filename.startswith("<"):
        return not filename.startswith("<frozen")
    path = os.path.realpath(filename)
    if path.startswith(_PACKAGE):
        return path.startswith(_EXAMPLES)
    return not path.startswith(_library_folders())


def is_user_function(value: object) -> bool:
    """Whether a value is a function that the user wrote."""
    return isinstance(value, FunctionType) and is_user_file(value.__code__.co_filename)


def file_of(module: ModuleType) -> str | None:
    """The file that a module was loaded from, without waking a lazy module."""
    filename = vars(module).get("__file__")
    return filename if isinstance(filename, str) else None


def is_user_module(module: ModuleType) -> bool:
    """Whether a module is the user's. One without a file is, unless it is built in or belongs to a library."""
    if filename := file_of(module):
        return is_user_file(filename)
    if folders := vars(module).get("__path__"):
        return any(map(is_user_file, folders))
    top = module.__name__.partition(".")[0]
    if top in sys.stdlib_module_names or top in sys.builtin_module_names:
        return False
    parent = sys.modules.get(top, module)
    return parent is module or is_user_module(parent)
