"""Describes a failure in the user's code with their frames alone."""

import traceback

from ontoworld.transform._origin import is_our_file


def describe_failure(error: BaseException) -> str:
    """A line that sums it up, then the traceback as Python would print it, less our frames and the importer's."""
    report = traceback.TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        part = waiting.pop()
        part.stack[:] = [
            frame
            for frame in part.stack
            if not is_our_file(frame.filename) and not frame.filename.startswith("<frozen importlib")
        ]
        waiting += [linked for linked in (part.__cause__, part.__context__, *(part.exceptions or ())) if linked]
    text = "".join(report.format()).rstrip()
    if report.stack:
        summary = next(line for line in report.format_exception_only() if not line.startswith(" "))
        text = f"{summary.splitlines()[0]}\n\n{text}"
    return text.encode(errors="backslashreplace").decode()
