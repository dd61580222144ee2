"""Small tables and messages, for a terminal and for a notebook."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

#: How many rows a result shows of itself.
ROWS_SHOWN = 20
_CELL_WIDTH = 80


@dataclass(frozen=True)
class Grid:
    """The first `rows` of a table. `rest` says where the others are, if there are any."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    rest: str = ""

    def cells(self) -> list[list[str]]:
        """The header and the rows, each value as one short line."""
        return [[_cell(value) for value in row] for row in (self.header, *self.rows)]


def as_text(parts: Iterable[str | Grid]) -> str:
    """Each part below the last. A grid with no rows is left out."""
    lines: list[str] = []
    for part in parts:
        if isinstance(part, str):
            lines += map(_printable, part.split("\n"))
        elif part.rows:
            cells = part.cells()
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
            lines += [part.rest] if part.rest else []
    return "\n".join(lines)


def as_html(parts: Iterable[str | Grid]) -> str:
    """The same for a notebook. Data stays text: the class keeps MathJax from reading `$5 to $6` as a formula."""
    blocks = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(f'<pre style="white-space: pre-wrap">{html.escape(part)}</pre>')
        elif part.rows:
            header, *rows = part.cells()
            body = "".join(_html_row("td", row) for row in rows)
            blocks.append(f"<table><thead>{_html_row('th', header)}</thead><tbody>{body}</tbody></table>")
            blocks += [f"<p>{html.escape(part.rest)}</p>"] if part.rest else []
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


class Displayed(ABC):
    """A result whose `repr` is one line, and which `print` and a notebook show in more detail."""

    @abstractmethod
    def _parts(self) -> list[str | Grid]:
        """What to show, from top to bottom."""

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())


def _html_row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"


def _cell(value: object) -> str:
    text = "null" if value is None else str(value)
    return _printable(text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…")


def _printable(text: str) -> str:
    """Spells out control characters, so that data cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
