"""The 22 queries of TPC-H: DuckDB gives the answers, and DataFusion on plain Parquet the time to compare with."""

import math
import subprocess
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import datafusion
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import ontoworld as ow
from bench.job import Job

KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey"],
    "part": ["p_partkey"],
    "supplier": ["s_suppkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "customer": ["c_custkey"],
    "orders": ["o_orderkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
}
TARGETS = {key[0].split("_")[1]: table for table, key in KEYS.items() if len(key) == 1}


def run(job: Job) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "--quiet", f"-s{job.tpch_scale}", f"-o{job.root}"], check=True)
    files = {table: job.root / f"{table}.parquet" for table in KEYS}
    oracle = duckdb_engine(files)
    engines = {"datafusion": datafusion_engine(files), "ontoworld": ontoworld_engine(files, job)}
    for number, query in enumerate(queries(job.tpch_scale), start=1):
        expected = oracle(query)
        for engine in engines.values():
            engine(query)  # warms up
        for _ in job.bench.repeat(3):
            for name, engine in engines.items():
                with job.bench.time(f"{name}_q{number}"):
                    answer = engine(query)
                assert name == "datafusion" or agree(answer, expected), f"query {number} differs from DuckDB"


def queries(scale: float) -> list[str]:
    text = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    found = text.replace("{fraction}", f"{0.0001 / scale:.10f}").split(";")[:-1]
    assert len(found) == 22
    return found


def duckdb_engine(files: dict[str, Path]) -> Callable[[str], pa.Table]:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    for table, path in files.items():
        db.read_parquet(str(path)).create_view(table)
    return lambda query: db.sql(query).to_arrow_table()


def datafusion_engine(files: dict[str, Path]) -> Callable[[str], pa.Table]:
    # Without this it reads 0.06 + 0.01 as a float, and query 6 selects fewer rows.
    context = datafusion.SessionContext(
        datafusion.SessionConfig({"datafusion.sql_parser.parse_float_as_decimal": "true"})
    )
    for table, path in files.items():
        context.register_parquet(table, str(path))
    return lambda query: context.sql(query).to_arrow_table()


def ontoworld_engine(files: dict[str, Path], job: Job) -> Callable[[str], pa.Table]:
    """Every key and single-column reference of TPC-H is declared, and the order on disk is left to the default."""
    types = {
        table: {"key": KEYS[table], "properties": {field.name: declare(table, field) for field in pq.read_schema(path)}}
        for table, path in files.items()
    }
    main = ow.connect(job.root / "store").create_world("tpch").branch("main")
    main.apply_schema({"entity": types})
    with job.bench.time("load", job.root), main.transaction("Load") as tx:
        for table, path in files.items():
            tx.load(table, path)
    job.bench.report()
    return main.sql


def declare(table: str, field: pa.Field) -> str | dict[str, str]:
    if (target := TARGETS.get(field.name.split("_")[1], table)) != table:
        return {"type": "int", "references": target}
    if pa.types.is_decimal(field.type):
        return f"decimal({field.type.precision},{field.type.scale})"
    return "int" if pa.types.is_integer(field.type) else "date" if pa.types.is_date(field.type) else "string"


def agree(answer: pa.Table, expected: pa.Table) -> bool:
    """Whether both have the same rows in the same order."""
    columns = zip(answer.columns, expected.columns, strict=True)
    return answer.shape == expected.shape and all(
        all(map(same, ours.to_pylist(), theirs.to_pylist())) for ours, theirs in columns
    )


def same(ours: Any, theirs: Any) -> bool:
    # DuckDB averages and divides decimals as floats, where DataFusion keeps six decimal places.
    if isinstance(theirs, float) and isinstance(ours, Decimal | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-6)
    return bool(ours == theirs)
