"""Results as Markdown."""

import os
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

from bench.data import Row
from bench.targets import Comparison, Results, comparisons

PACKAGES = (
    *("ontoworld", "doltlite", "duckdb", "datafusion", "pyarrow"),
    *("deltalake", "pyiceberg", "pylance", "polars", "tpchgen-cli"),
)
UNITS = {"peak_mib": "MiB", "per_second": "a second", "commits_per_sync": "a sync"}


def setting(command: str) -> Row:
    """The record that says how and where a run was made."""
    versions = {"Python": platform.python_version()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    described = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    processor = described[0].split(":", 1)[1].strip() if described else platform.machine()
    memory = psutil.virtual_memory().total / 2**30
    hardware = f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, {platform.system()}"
    return {"command": command, "hardware": hardware, "versions": versions}


def progress(record: Row) -> str:
    """One record as a line for the terminal."""
    place = f"{record['part']:13}{record['peer']:10}{record['size']:>11,}  "
    if "failed" in record:
        return f"{place}FAILED with status {record['failed']}"
    if "per_second" in record:
        extra = amount(record["per_second"], "per_second")
    else:
        extra = f"{record['peak_mib']} MiB" if "peak_mib" in record else f"{record['bytes_added']:+,} B"
    return f"{place}{record['step']:28}n={record['n']:<6}{record['wall_ms']:12.3f} ms  {extra}"


def markdown(records: list[Row]) -> str:
    lines = [
        "| Operation | Customers | OntoWorld | Compared with | Ratio | Target | Met |",
        "|---|--:|--:|---|--:|---|---|",
        *(f"| {' | '.join(cells(row))} |" for row in comparisons(Results(records))),
        "",
    ]
    last = {(r["part"], r["peer"], r["size"]): r for r in records if "part" in r}
    lines += [f"- **Failed:** {part}, {peer}, at {size:,}" for (part, peer, size), r in last.items() if "failed" in r]
    mixed = {r["step"]: r for r in records if "acknowledged" in r}
    lines += [
        f"- Mixed load, {step.removesuffix('_mixed')}: none of {r['acknowledged']:,} acknowledged writes was lost or"
        f" repeated; {r['failures']:,} calls failed"
        for step, r in mixed.items()
    ]
    notes = []
    for run in (record for record in records if "command" in record):
        versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
        notes += [f"- Command: `{run['command']}`", f"- Hardware: {run['hardware']}", f"- Versions: {versions}"]
    return "\n".join([*lines, *dict.fromkeys(notes)])


def cells(row: Comparison) -> list[str]:
    ours, against = amount(row.ours, row.measure), f"{row.against}: {amount(row.theirs, row.measure)}"
    target = "" if row.target is None else f"{'≥' if row.speed_up else '≤'} {row.target:g}"
    if row.ours is None or not row.theirs:
        return [row.operation, row.size, ours, against, "", target, ""]
    ratio = row.theirs / row.ours if row.speed_up and row.measure != "per_second" else row.ours / row.theirs
    met = (
        ""
        if row.target is None
        else "yes"
        if (ratio >= row.target if row.speed_up else ratio <= row.target)
        else "**no**"
    )
    return [row.operation, row.size, ours, against, figure(ratio), target, met]


def amount(value: float | None, measure: str) -> str:
    if value is None:
        return "not measured"
    if measure == "bytes_added":
        return f"{figure(value / 1e6)} MB" if value >= 1e6 else f"{figure(value / 1e3)} kB"
    return f"{figure(value)} {UNITS.get(measure, 'ms')}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
