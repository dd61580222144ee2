"""Finds the transforms in a Python file or a folder of them."""

import importlib
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from ontoworld.errors import NotFoundError, TransformError
from ontoworld.transform._fingerprint import fingerprint
from ontoworld.transform._origin import file_of, is_user_file
from ontoworld.transform._tracebacks import describe_failure
from ontoworld.transform.declaration import is_transform

_lock = threading.RLock()
_imported: dict[str, ModuleType] = {}  # what the last load added to sys.modules


def load_transforms(path: str | os.PathLike[str]) -> list[object]:
    """Runs a file, or each `.py` file of a folder, and returns the transforms that it defines or imports.

    The folder goes on `sys.path`, as for a script, but `__name__` is not `"__main__"`. Each call reads the files
    again. In a folder, tests and files whose names begin with `_` or `.` are left out.
    """
    path = Path(path).resolve()
    if not path.exists():
        raise NotFoundError(f"there is no file or folder {path}")
    folder = path if path.is_dir() else path.parent
    files = sorted(filter(_may_hold_transforms, folder.glob("*.py"))) if path.is_dir() else [path]
    with _lock:
        return _run_files(files, folder)


def _may_hold_transforms(file: Path) -> bool:
    return not file.stem.startswith(("_", ".", "test_")) and not file.stem.endswith("_test") and file.stem != "conftest"


def _run_files(files: list[Path], folder: Path) -> list[object]:
    _forget_last_load()
    if str(folder) in sys.path:
        sys.path.remove(str(folder))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    before = set(sys.modules)
    # Cached bytecode is trusted by size and whole seconds, so it would hide a quick edit.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        transforms = _transforms_in([_imported_from(file, before) or _run_file(file) for file in files])
        # The walk makes the imports written inside functions, so that they too belong to this load.
        for transform in transforms:
            fingerprint(transform, version="")
        return transforms
    finally:
        sys.dont_write_bytecode = was_off
        for name in sys.modules.keys() - before:
            filename = file_of(sys.modules[name]) if isinstance(sys.modules[name], ModuleType) else None
            if filename and filename.endswith(".py") and is_user_file(filename) and folder in Path(filename).parents:
                _imported[name] = sys.modules[name]


def _forget_last_load() -> None:
    """Lets an edited helper, or another folder's of the same name, be imported afresh."""
    while _imported:
        name, module = _imported.popitem()
        if sys.modules.get(name) is module:
            del sys.modules[name]


def _imported_from(file: Path, before: set[str]) -> ModuleType | None:
    """The file's module, if an earlier file of this load has imported it."""
    module = None if file.stem in before else sys.modules.get(file.stem)
    return module if module and file_of(module) == str(file) else None


def _run_file(file: Path) -> ModuleType:
    name = file.stem
    if name in sys.modules or name in sys.stdlib_module_names or not name.isidentifier():
        name = "_onto_" + name.replace(".", "_")
    module = ModuleType(name)
    module.__file__ = str(file)
    sys.modules[name] = module
    try:
        exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        sys.modules.pop(name, None)
        raise TransformError(f"cannot load {file}: {describe_failure(error)}") from None
    return module


def _transforms_in(modules: list[ModuleType]) -> list[object]:
    """Each transform once, in order. An instance takes the place of its class."""
    values = {id(value): value for module in modules for value in vars(module).values() if is_transform(value)}
    instantiated = {type(value) for value in values.values()}
    return [value for value in values.values() if not (isinstance(value, type) and value in instantiated)]
