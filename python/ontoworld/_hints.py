"""The engine's advice, which is worded for the `onto` command, in Python's words."""

from __future__ import annotations

import os
import re
import sys
import warnings
from types import FrameType

_CALLS = {
    "export": "branch.export()",
    "export TYPE FOLDER --format iceberg": 'branch.export(type, folder, format="iceberg")',
    "gc": "world.gc()",
    "import": "branch.load()",
    "import --infer FOLDER": "branch.load_inferred(folder)",
    "quota set": "world.set_quota()",
    "restore": "branch.restore()",
    "runs": "branch.runs()",
    "schema show": "branch.schema()",
    "token create": "store.create_token()",
    "token list": "store.tokens()",
    "verify": "world.verify()",
    "world copy": "store.copy_world()",
    "world delete": "store.delete_world()",
    "world resume": "world.resume()",
}
_PHRASES = {"allow_drop (--allow-drop)": "allow_drop=True", " or --files": "", "to --infer": "to load_inferred()"}
_SWITCHES = ("escape-formulas", "ignore-unknown", "no-quotes", "watch")
#: Each option that takes a value, with what tells an example of one from the next word of the sentence.
_VALUES = {
    "date-format": r"%\S*[a-zA-Z]",
    "date-order": "dmy|mdy",
    "decimal-mark": "point|comma",
    "encoding": r"[a-z]+-\d+",
    "header-row": r"\d+",
    "null": "'[^']*'",
    "role": "reader|writer|admin|operator",
    **dict.fromkeys(("delimiter", "format", "rejects", "sheet", "timezone"), "(?!)"),
}
_PARTS = "|".join(
    [
        r"(?<!\w)'[^']*'",  # the user's own text, which stays as it is
        r"`onto [^`]*`",
        *map(re.escape, _PHRASES),
        *(rf"--{name}\b" for name in _SWITCHES),
        *(rf"--{name}\b(?: (?:{value}))?" for name, value in _VALUES.items()),
    ]
)
_PACKAGE = os.path.dirname(__file__) + os.sep


def in_python_terms(advice: str) -> str:
    """Names keywords and methods in the place of flags and commands. What only `onto` can do keeps its name."""
    return re.sub(_PARTS, lambda found: _reworded(found[0]), advice)


def _reworded(part: str) -> str:
    if part.startswith("`"):
        call = _CALLS.get(part.strip("`").removeprefix("onto "))
        return f"`{call}`" if call else part
    if not part.startswith("--"):
        return _PHRASES.get(part, part)
    name, _, value = part[2:].partition(" ")
    if name in _SWITCHES:
        value = "True"
    elif value and not (value.isdigit() or value.startswith("'")):
        value = f'"{value}"'
    return f"{name.replace('-', '_')}={value or '…'}"


def warn(note: str) -> None:
    """Issues what `onto` would print as a note, at the line that called into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(in_python_terms(note), stacklevel=level)
