"""Public test files, against their published values and against pyarrow."""

import csv
import json
import math
from datetime import datetime

import pyarrow.parquet as pq
import pytest

from tables import define


def comparable(value):
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat()
    return value


def bag(records, names):
    return sorted(repr([comparable(record[name]) for name in names]) for record in records)


def test_csv_spectrum(store, shared_data):
    files = sorted((shared_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(files) == 12
    for number, path in enumerate(files):
        if path.stem == "location_coordinates":  # Its published values are not those of the file.
            expected = list(csv.DictReader(path.read_text().splitlines()))
        else:
            expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text())
        main = store.create_world(f"w{number}").branch("main")
        define(main, id={"type": "string", "generated": True}, **dict.fromkeys(expected[0], "string"))
        main.load("T", path)
        assert bag(main.to_arrow("T").to_pylist(), expected[0]) == bag(expected, expected[0]), path.name


@pytest.mark.filterwarnings("ignore:.*has no key")
def test_parquet_testing(store, shared_data):
    files = sorted((shared_data / "parquet-testing").glob("*.parquet"))
    assert len(files) == 16
    for number, path in enumerate(files):
        main = store.create_world(f"w{number}").branch("main")
        main.load_inferred(path)
        table = pq.read_table(path)
        expected, loaded = table.to_pylist(), main.to_arrow(path.stem).to_pylist()
        for name in (field.name for field in table.schema if str(field.type).startswith("struct")):
            for record in loaded:
                record[name] = json.loads(record[name])
        assert bag(loaded, table.column_names) == bag(expected, table.column_names), path.name


def test_parquet_files_equal_their_published_csv(store, shared_data):
    for kind in ("optional", "required"):
        name = f"delta_encoding_{kind}_column"
        main = store.create_world(kind).branch("main")
        main.load_inferred(shared_data / "parquet-testing" / f"{name}.parquet")
        result = main.load(name, shared_data / "parquet-testing" / f"{name}_expect.csv", mode="replace")
        assert (result.rows, result.commit) == (100, None)
