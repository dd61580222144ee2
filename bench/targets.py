"""What each result is compared with, and the ratio that it should reach."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.data import Row

SMALL, LARGE, HUGE = 100_000, 1_000_000, 10_000_000
NAMES = {"doltlite": "DoltLite", "duckdb": "DuckDB"}

# Operation, step, measure, peer, the greatest ratio allowed.
AGAINST_PEERS = [
    ("Incremental scoring, 500 customers changed", "score_incremental", "wall_ms", "doltlite", 0.5),
    ("Full scoring, vectorised", "score_full", "wall_ms", "duckdb", 1.0),
    ("Scan and aggregate", "scan_aggregate", "wall_ms", "duckdb", 1.0),
    ("Load", "load", "wall_ms", "duckdb", 1.0),
    ("Three-way merge, 500 rows a side", "merge_500", "wall_ms", "doltlite", 0.33),
    ("Cell diff of 500 rows", "diff_500", "wall_ms", "doltlite", 0.33),
    ("Commit of 500 scattered rows", "update_500", "wall_ms", "doltlite", 0.5),
    ("Commit of one row", "update_1", "wall_ms", "doltlite", 1.0),
    ("Making a branch", "branch", "wall_ms", "doltlite", 1.5),
    ("First read of a key", "point_read", "wall_ms", "duckdb", 0.25),
    ("Read of a key at an old commit", "point_read_old", "wall_ms", "doltlite", 1.0),
    ("Disk after load", "load", "bytes_added", "duckdb", 1.25),
    ("Bytes added by the 500-row commit", "update_500", "bytes_added", "doltlite", 0.05),
]
GROWTH = {
    "score_incremental": "incremental scoring",
    "diff_500": "diff",
    "merge_500": "merge",
    "update_1": "one-row commit",
}
AGE = [
    ("scan", "scan_aggregate", 1.25),
    ("point read", "point_read", 2),
    ("commit", "update_1", 2),
    ("merge", "merge_500", 2),
]
INCREMENTAL = {"rows": "500 customers changed", "transactions": "500 transactions changed", "cold": "in a cold process"}
MEMORY_MIB = {LARGE: 1024, HUGE: 4096}
TEN_TIMES = 12  # "about ten": sorting grows a little faster than the rows


@dataclass
class Comparison:
    """One row of the table. `None` stands for something that was not measured."""

    operation: str
    size: str
    ours: float | None
    against: str
    theirs: float | None
    target: float | None = None
    measure: str = "wall_ms"
    speed_up: bool = False
    """Whether the ratio says how many times faster ours is, and the target is a least value."""


class Results:
    """The records of a run. Of two for the same step, the later counts."""

    def __init__(self, records: list[Row]) -> None:
        self.steps = {(r["part"], r["peer"], r["size"], r["step"]): r for r in records if "step" in r}
        self.sizes = sorted({size for part, _, size, _ in self.steps if part != "tpch"})
        self.scales = sorted({size for part, _, size, _ in self.steps if part == "tpch"})

    def get(self, part: str, size: float, step: str, measure: str = "wall_ms", peer: str = "ontoworld") -> float | None:
        return self.steps.get((part, peer, size, step), {}).get(measure)


def comparisons(results: Results) -> Iterator[Comparison]:
    for group in (against_peers, row_by_row, growth, age, memory, csv_import, startup, console, tpch, load):
        yield from (row for row in group(results) if row.ours is not None)


def against_peers(r: Results) -> Iterator[Comparison]:
    for operation, step, measure, peer, target in AGAINST_PEERS:
        for size in r.sizes:
            ours, theirs = r.get("peers", size, step, measure), r.get("peers", size, step, measure, peer)
            yield Comparison(operation, f"{size:,}", ours, NAMES[peer], theirs, target, measure)


def row_by_row(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        label, one, two = f"{size:,}", r.get("rows", size, "full_1"), r.get("rows", size, "full_2")
        loop = r.get("peers", size, "score_full", peer="python")
        yield Comparison("Row-by-row scoring, one worker", label, one, "bare Python loop", loop, 2)
        yield Comparison("Row-by-row scoring, two workers", label, two, "bare Python loop", loop, 2)
        target = 1.6 if size == LARGE else None
        yield Comparison("Speed-up from a second worker", label, two, "one worker", one, target, speed_up=True)
        for part, change in INCREMENTAL.items():
            ours, target = r.get(part, size, "incremental"), 100 if (part, size) == ("rows", LARGE) else None
            yield Comparison(
                f"Row-by-row incremental, {change}", label, ours, "full, two workers", two, target, speed_up=True
            )
        whole = r.get("cold", size, "whole_process")
        yield Comparison("The cold process, with Python's start", label, whole, "full, two workers", two, speed_up=True)


def growth(r: Results) -> Iterator[Comparison]:
    for step, name in GROWTH.items():
        large, small = r.get("peers", LARGE, step), r.get("peers", SMALL, step)
        yield Comparison(f"Growth: {name}", f"{LARGE:,}", large, f"at {SMALL:,}", small, 2)


def age(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        label, prefix = f"{size:,}", f"After {r.get('age', size, 'commit', 'n') or 0:,} commits"
        for name, step, target in AGE:
            aged, fresh = r.get("age", size, f"aged_{step}"), r.get("age", size, f"fresh_{step}")
            yield Comparison(f"{prefix}: {name}", label, aged, "fresh world", fresh, target)
        for name, measure in (("p99", "p99_wall_ms"), ("slowest", "max_wall_ms")):
            ours, median = r.get("age", size, "commit", measure), r.get("age", size, "commit")
            yield Comparison(f"Of those commits: {name}", label, ours, "their median", median)


def memory(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        budget = MEMORY_MIB[LARGE if size <= LARGE else HUGE]
        for name, step in (("load", "load"), ("full scoring", "score_full")):
            peak = r.get("memory", size, step, "peak_mib")
            yield Comparison(f"Peak memory: {name}", f"{size:,}", peak, "budget", budget, 1, "peak_mib")


def csv_import(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        label, short, long = f"{size:,}", r.get("csv_import", size, "short"), r.get("csv_import", size, "long")
        yield Comparison(f"CSV import of {size * 10:,} rows", label, long, f"{size:,} rows", short, TEN_TIMES)
        for step, rows in (("short", size), ("long", size * 10)):
            peak, budget = r.get("csv_import", size, step, "peak_mib"), MEMORY_MIB[LARGE]
            yield Comparison(f"Peak memory: CSV import of {rows:,} rows", label, peak, "budget", budget, 1, "peak_mib")


def startup(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        if bare := r.get("startup", size, "python_pass"):
            ours = r.get("startup", size, "onto_get")
            yield Comparison("`onto get`", f"{size:,}", ours, "3 × `python -c pass`, or 100 ms", max(3 * bare, 100), 1)


def console(r: Results) -> Iterator[Comparison]:
    for size in r.sizes:
        for name, step in (("a type", "type"), (f"a diff of {size // 10:,} rows", "diff")):
            whole = r.get("console", size, f"whole_{step}")
            for cache in ("cold", "warm"):
                ours = r.get("console", size, f"{cache}_{step}")
                yield Comparison(f"Console: first page of {name}, {cache}", f"{size:,}", ours, "reading it all", whole)


def tpch(r: Results) -> Iterator[Comparison]:
    for scale in r.scales:
        times = {
            n: (r.get("tpch", scale, f"ontoworld_q{n}"), r.get("tpch", scale, f"datafusion_q{n}")) for n in range(1, 23)
        }
        pairs = {n: (ours, theirs) for n, (ours, theirs) in times.items() if ours and theirs}
        if len(pairs) == len(times):
            label, against = f"SF {scale:g}", "DataFusion on Parquet"
            ours, theirs = map(sum, zip(*pairs.values(), strict=True))
            yield Comparison("TPC-H, all 22 queries, with DuckDB's answers", label, ours, against, theirs, 1.25)
            worst = max(pairs, key=lambda n: pairs[n][0] / pairs[n][1])
            yield Comparison(f"TPC-H, the worst ratio: query {worst}", label, pairs[worst][0], against, pairs[worst][1])


def load(r: Results) -> Iterator[Comparison]:
    def row(name: str, step: str, against: str, other: str, measure: str, target: float | None = None) -> Comparison:
        ours, theirs = (r.get("load", SMALL, each, measure) for each in (step, other))
        return Comparison(name, f"{SMALL:,}", ours, against, theirs, target, measure, measure == "per_second")

    yield row("Server, 32 mixed clients: calls", "server_mixed", "embedded", "embedded_mixed", "per_second")
    for kind in ("read", "commit", "update", "merge"):
        for name, measure in (("p50", "wall_ms"), ("p99", "p99_wall_ms")):
            yield row(f"Of those: {kind}, {name}", f"server_{kind}", "embedded", f"embedded_{kind}", measure)
    ending, middle = "server_memory_end", "server_memory_middle"
    yield row("Server's memory in the last third after its restart", ending, "middle third", middle, "peak_mib", 1.25)
    yield row("Server's peak memory", "server_restart", "at the end", ending, "peak_mib")
    for place, target in (("server", 3), ("embedded", None)):
        for where, name in (("one branch", "one_branch"), ("a branch each", "own_branch")):
            label, step, one = (
                f"Commits of 32 clients on {where}, {place}",
                f"{place}_commits_{name}",
                f"{place}_commits_1",
            )
            yield row(label, step, "one client", one, "per_second", target)
            yield row("Of those: sharing the disk's sync", step, "one client", one, "commits_per_sync")
