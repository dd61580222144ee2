"""Small inputs that other data tools have misread."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from onto_transform import Input, Output, WorldTransform
from tables import column, define, refusal, write

PAST_FLOAT = 9007199254740993


def test_keys_that_differ_in_leading_zeros_are_different(main, tmp_path):
    define(main, id="string")
    main.load("T", write(tmp_path, "id\n007\n07\n7\n"))
    assert column(main, "id") == ["007", "07", "7"]


def test_a_large_int_is_exact_through_import_transform_and_export(main, tmp_path):
    @WorldTransform(name="copy")
    class Copy:
        source = Input("T", properties=["given"])
        target = Output("T", properties=["copied"])

        def compute(self, ctx):
            for row in ctx.read(self.source):
                ctx.update(self.target, row.id, {"copied": row.given})

    define(main, given="int", copied="int")
    main.load("T", write(tmp_path, f"id,given\n1,{PAST_FLOAT}\n"))
    main.run(Copy).raise_for_status()
    main.export("T", tmp_path / "out.json")
    main.export("T", tmp_path / "out.csv")
    assert json.loads((tmp_path / "out.json").read_text()) == [{"id": 1, "given": PAST_FLOAT, "copied": PAST_FLOAT}]
    assert (tmp_path / "out.csv").read_text() == f"id,given,copied\n1,{PAST_FLOAT},{PAST_FLOAT}\n"


def test_an_int_past_64_bits_is_refused_with_its_line(main, tmp_path):
    define(main, n="int")
    message = refusal(main, write(tmp_path, f"id,n\n1,{2**63 - 1}\n2,{2**63}\n"))
    assert "line 3" in message and str(2**63) in message and "64-bit" in message


def test_na_is_namibia_unless_told_otherwise(main, tmp_path):
    define(main, country="string")
    path = write(tmp_path, "id,country\n1,NA\n")
    main.load("T", path)
    assert column(main, "country") == ["NA"]
    main.load("T", path, null="NA")
    assert column(main, "country") == [None]


def test_an_empty_bool_is_null(main, tmp_path):
    define(main, active="bool")
    main.load("T", write(tmp_path, "id,active\n1,\n2,false\n"))
    assert column(main, "active") == [None, False]


def test_a_decimal_is_a_decimal_in_parquet(main, tmp_path):
    define(main, price="decimal(10,2)")
    main.load("T", write(tmp_path, "id,price\n1,19.99\n"))
    main.export("T", tmp_path / "out.parquet")
    prices = pq.read_table(tmp_path / "out.parquet")["price"]
    assert (prices.type, prices.to_pylist()) == (pa.decimal128(10, 2), [Decimal("19.99")])


def test_a_key_twice_is_refused_with_both_lines(main, tmp_path):
    define(main, id="string", n="int")
    message = refusal(main, write(tmp_path, "id,n\nfirst,1\ntwin,2\nother,3\n\ntwin,4\n")).replace(str(tmp_path), "")
    assert "twin" in message and "3" in message and "6" in message


def test_the_same_rows_in_another_order_make_no_commit(main, tmp_path):
    define(main, n="float")
    main.load("T", write(tmp_path, "id,n\n1,NaN\n2,\n3,0.5\n"))
    head = main.head.id
    for mode in ("upsert", "replace"):
        assert main.load("T", write(tmp_path, "id,n\n3,0.5\n1,NaN\n2,\n"), mode=mode).commit is None
    assert main.head.id == head
