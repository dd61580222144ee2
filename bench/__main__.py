"""Times OntoWorld beside the tools that a user would pick instead, and prints a table of ratios.

Each part runs in its own process on the same key-sorted Parquet input, with a warm page cache. Every sample
is checked against an independent answer, outside the timed region. Use a release build, on an idle Linux machine.

parts:
  peers         load, reads, commits, diff, merge and scoring on each peer; two sizes also give growth
  rows          the row-by-row transform of examples/bank: in full on 1 and 2 workers, and incrementally
  transactions  that transform after transactions changed
  cold          that transform, incrementally, in a new process
  age           scan, read, commit and merge after many small commits and branches; p99 of those commits
  memory        peak memory of a load and of full scoring
  csv_import    time and peak memory of `onto import`: a CSV with a row a customer, and one ten times as long
  startup       `onto get` beside `python -c pass`
  console       the console's first page of a type and of a diff of a tenth of it, beside reading all of each
  tpch          TPC-H: answers against DuckDB, time against DataFusion on plain Parquet
  load          32 clients on a server that is killed and restarted midway, and on the embedded store

The default peers are in bench/requirements.txt, and the others in bench/requirements-more.txt.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

from bench import report
from bench.data import Row, generate
from bench.job import Job
from bench.parts.peers import FLOORS
from bench.peers import PEERS
from bench.targets import LARGE, SMALL

PARTS = ["peers", "rows", "transactions", "cold", "age", "memory", "csv_import", "startup", "console", "tpch", "load"]
REPOSITORY = Path(__file__).resolve().parent.parent
FEWEST_CUSTOMERS = 20_000


def arguments() -> argparse.Namespace:
    cli = argparse.ArgumentParser("python -m bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help="default: all")
    cli.add_argument(
        "--peers",
        nargs="+",
        choices=[*PEERS, *FLOORS],
        default=["ontoworld", "doltlite", "duckdb", "python"],
        metavar="PEER",
        help=f"of {', '.join([*PEERS, *FLOORS])}\ndefault: %(default)s",
    )
    cli.add_argument(
        "--customers", nargs="+", type=int, default=[SMALL, LARGE], metavar="N", help="default: %(default)s"
    )
    cli.add_argument("--age-commits", type=int, default=10_000, metavar="N", help="default: %(default)s")
    cli.add_argument("--tpch-scale", type=float, default=1.0, metavar="SF", help="default: %(default)s")
    cli.add_argument("--load-seconds", type=float, default=60, metavar="S", help="default: %(default)s")
    cli.add_argument("--out", type=Path, default=REPOSITORY / "target/bench.jsonl", help="default: target/bench.jsonl")
    cli.add_argument("--append", action="store_true", help="add to the results in --out, and show them all")
    cli.add_argument("--render", action="store_true", help="run nothing: show the results in --out")
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--budget", type=float, default=120, help="seconds after which a step stops repeating")
    cli.add_argument("--workdir", type=Path, help="where scratch data goes")
    cli.add_argument("--ducklake-python", default=sys.executable, help="a Python with duckdb-extension-ducklake")
    args = cli.parse_args()
    if min(args.customers) < FEWEST_CUSTOMERS:
        cli.error(f"--customers must be at least {FEWEST_CUSTOMERS}")
    if args.render and not args.out.is_file():
        cli.error(f"there are no results in {args.out}")
    return args


def run_job(args: argparse.Namespace, part: str, peer: str, size: float, scratch: str) -> Iterator[Row]:
    settings = (args.seed, args.budget, args.age_commits, args.tpch_scale, args.load_seconds)
    job = Job(part, peer, str(Path(scratch).resolve()), *settings)
    place = {"part": part, "peer": peer, "size": size}
    python = args.ducklake_python if peer == "ducklake" else sys.executable
    # DoltLite restarts the interpreter on the script's path, which loses the folder that -m adds.
    path = os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")]))
    job.root.mkdir()
    os.sync()  # keeps one job's dirty pages out of the next one's fsyncs
    command = [python, "-m", "bench.job", json.dumps(asdict(job))]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "PYTHONPATH": path}
    ) as process:
        for line in process.stdout or ():
            yield place | json.loads(line)
    if process.returncode:
        yield place | {"failed": process.returncode}
    shutil.rmtree(job.root)


def run_parts(args: argparse.Namespace) -> Iterator[Row]:
    own_data = {"tpch": args.tpch_scale, "load": SMALL}
    on_bank = [part for part in args.parts if part not in own_data]
    for customers in args.customers if on_bank else ():
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.workdir) as scratch:
            with ProcessPoolExecutor(1) as apart:  # so that its memory is returned
                apart.submit(generate, customers, args.seed, Path(scratch)).result()
            for part in on_bank:
                for peer in args.peers if part == "peers" else ["ontoworld"]:
                    yield from run_job(args, part, peer, customers, scratch)
    for part in (part for part in args.parts if part in own_data):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.workdir) as scratch:
            yield from run_job(args, part, "ontoworld", own_data[part], scratch)


def main() -> int:
    args, failed = arguments(), False
    if not args.render:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        with args.out.open("a" if args.append else "w", encoding="utf-8", buffering=1) as out:
            print(json.dumps(report.setting(shlex.join(["python", "-m", "bench", *sys.argv[1:]]))), file=out)
            for record in run_parts(args):
                print(json.dumps(record), file=out)
                print(report.progress(record), file=sys.stderr)
                failed |= "failed" in record
    print(report.markdown([json.loads(line) for line in args.out.read_text(encoding="utf-8").splitlines()]))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
