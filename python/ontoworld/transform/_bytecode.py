"""What a piece of compiled code is and what it names, apart from where it stands in its file."""

import dis
import functools
import hashlib
from types import CodeType
from typing import NamedTuple

_GLOBAL_READS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


class Import(NamedTuple):
    """An import statement inside a function."""

    module: str
    level: int
    names: tuple[str, ...]


class Summary(NamedTuple):
    """A code object and those nested in it."""

    digest: bytes
    globals: tuple[str, ...]
    imports: tuple[Import, ...]
    words: frozenset[str]
    """Every name and text constant: whatever it could ask a module for."""


@functools.lru_cache(maxsize=4096)
def summarise(code: CodeType) -> Summary:
    """Reads the code that is loaded, not its file, which may have been edited since."""
    nested = [summarise(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    read = {step.argval for step in steps if step.opname in _GLOBAL_READS}
    imports = [
        Import(step.argval, level.argval, names.argval or ())
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False)
        if step.opname == "IMPORT_NAME"
    ]
    words = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    for inner in nested:
        read.update(inner.globals)
        imports.extend(inner.imports)
        words.update(inner.words)
    parts = (
        code.co_code,
        code.co_exceptiontable,
        code.co_names,
        code.co_varnames,
        code.co_freevars,
        code.co_cellvars,
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags),
        _spell(code.co_consts),
    )
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=16).digest()
    return Summary(digest, tuple(sorted(read)), tuple(imports), frozenset(words))


def _spell(constant: object) -> str:
    if isinstance(constant, CodeType):
        return summarise(constant).digest.hex()
    if isinstance(constant, tuple):
        return f"({','.join(map(_spell, constant))})"
    if isinstance(constant, frozenset):  # its order differs from one process to the next
        return f"{{{','.join(sorted(map(_spell, constant)))}}}"
    return ascii(constant)
