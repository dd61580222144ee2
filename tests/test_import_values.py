"""The spellings of values: decided once for a column, and never guessed."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tables import column, define, refusal, write

pytestmark = pytest.mark.folder_only("the caller parses files before any store sees them")


def one_column(folder, values, delimiter=","):
    lines = [f'{number}{delimiter}"{value}"' for number, value in enumerate(values)]
    return write(folder, "\n".join([f"id{delimiter}v", *lines]))


@pytest.mark.parametrize(
    ("kind", "written", "options", "expected"),
    [
        ("float", ["1,234", "1,234.5"], {}, [1234, 1234.5]),
        ("float", ["1,234", "2,5"], {}, [1.234, 2.5]),
        ("float", ["1.234", "1.234,5"], {}, [1234, 1234.5]),
        ("float", ["1.234", "5.678"], {}, [1.234, 5.678]),
        ("float", ["0,123"], {}, [0.123]),
        ("float", ["1,234"], {"decimal_mark": "comma"}, [1.234]),
        ("float", ["1,234"], {"decimal_mark": "point"}, [1234]),
        ("float", ["1\u00a0234,5", "1'234"], {}, [1234.5, 1234]),
        (
            "float",
            ["(1.5)", "\u22122", "3-", "+4", "$1,000.25", "1.5E3", " .5 "],
            {},
            [-1.5, -2, -3, 4, 1000.25, 1500, 0.5],
        ),
        ("int", ["1,234", "12.0", "1e3", "12,34,567"], {}, [1234, 12, 1000, 1234567]),
        ("int", [2**63 - 1, -(2**63)], {}, [2**63 - 1, -(2**63)]),
        ("decimal(20,2)", ["123.456.789.012.345.678,9"], {}, [Decimal("123456789012345678.90")]),
        ("bool", ["TRUE", "no", "1", "F", "Yes", ""], {}, [True, False, True, False, True, None]),
        ("date", ["03/04/2026", "25/04/2026"], {}, [date(2026, 4, 3), date(2026, 4, 25)]),
        ("date", ["3/4/2026", "4/25/2026"], {}, [date(2026, 3, 4), date(2026, 4, 25)]),
        ("date", ["03.04.2026"], {"date_order": "dmy"}, [date(2026, 4, 3)]),
        ("date", ["05/05/2026"], {}, [date(2026, 5, 5)]),
        (
            "date",
            ["2026/4/3", "3 Apr 2026", "April 3, 2026", "20260403", "2026-04-03 00:00:00"],
            {},
            [date(2026, 4, 3)] * 5,
        ),
        ("float", [2**63, 10**23], {}, [2.0**63, 1e23]),
        ("timestamp", ["86400"], {"date_format": "%s"}, [datetime(1970, 1, 2, tzinfo=UTC)]),
        ("date", ["03/04/26"], {"date_format": "%m/%d/%y"}, [date(2026, 3, 4)]),
        (
            "timestamp",
            [
                "2026-04-25T14:30:00Z",
                "2026-04-25 20:00:00+0530",
                "4/25/2026 2:30 PM",
                "2026-04-25 14:30",
                "25 Apr 2026 14:30 UTC",
            ],
            {},
            [datetime(2026, 4, 25, 14, 30, tzinfo=UTC)] * 5,
        ),
        (
            "timestamp",
            ["2026-07-01 08:00:00", "2026-07-01T12:00:00Z"],
            {"timezone": "America/New_York"},
            [datetime(2026, 7, 1, 12, tzinfo=UTC)] * 2,
        ),
    ],
)
def test_spellings(main, tmp_path, kind, written, options, expected):
    define(main, v=kind)
    main.load("T", one_column(tmp_path, written), **options)
    assert column(main, "v") == expected


@pytest.mark.parametrize(
    ("kind", "written", "said"),
    [
        ("float", ["1,234", "5,678"], "decimal_mark="),
        ("int", ["1.000"], "decimal_mark="),
        ("float", ["1.5", "2,5"], "line 3, column v: expected float with a decimal point"),
        ("float", ["1,23,4.5"], "expected float"),
        ("float", ["$5", "€5"], "expected an amount in $"),
        ("float", ["1.234E3", "1,5E-3"], "line 3, column v: expected float with a decimal point"),
        ("float", [2**53 + 1], "change its last digits"),
        ("date", ["2026-03-04T19:00:00-05:00"], "time of day"),
        ("float", ["12%"], "expected float"),
        ("float", ["1e999"], "expected float"),
        ("float", ["n/a"], "null='n/a'"),
        ("int", ["1.5"], "expected int"),
        ("int", ["1.23457E+15"], "lost digits"),
        ("decimal(5,2)", ["0.125"], "expected decimal(5,2)"),
        ("bool", ["2"], "expected bool"),
        ("date", ["03/04/2026", "05/06/2026"], "date_order="),
        ("date", ["25/04/2026", "04/25/2026"], "line 3, column v: expected date in the order dmy"),
        ("date", ["25/04/26"], "date_format="),
        ("date", ["2026-02-30"], "expected date"),
        ("date", ["45000"], "serial number"),
        ("date", ["2026-01-01 10:00:00"], "time of day"),
        ("timestamp", ["2026-01-01 10:00:00 EST"], "expected timestamp"),
        ("timestamp", ["2026-01-01 10:00:00.123456789"], "expected timestamp"),
    ],
)
def test_what_is_unclear_is_refused(main, tmp_path, kind, written, said):
    define(main, v=kind)
    assert said in refusal(main, one_column(tmp_path, written))


@pytest.mark.parametrize(
    ("written", "pattern", "said"),
    [
        ("3/4/26", "%d/%m/%Y", "expected timestamp"),
        ("3/4/2026 10:00 EST", "%d/%m/%Y %H:%M %Z", "timezone="),
        ("3/4/2026 10:00:00.123456789", "%d/%m/%Y %H:%M:%S%.f", "expected timestamp"),
        ("1700000000000", "%s", "expected timestamp"),
        ("3/4/2026", "%Q", "not a strftime pattern"),
    ],
)
def test_a_date_format_loses_nothing(main, tmp_path, written, pattern, said):
    define(main, v="timestamp")
    assert said in refusal(main, one_column(tmp_path, [written]), date_format=pattern)


def test_semicolons_put_a_point_in_doubt(main, tmp_path):
    define(main, v="float")
    assert "decimal_mark=" in refusal(main, one_column(tmp_path, ["1.234"], ";"))


def test_other_columns_confirm_what_a_type_suggests(main, tmp_path):
    define(main, price="float", visits="int", weight="float")
    main.load("T", write(tmp_path, "id;price;visits;weight\n1;2,5;12.000;1,250\n"))
    assert main.get("T", 1) == {"id": 1, "price": 2.5, "visits": 12000, "weight": 1.25}
    assert "decimal_mark=" in refusal(main, write(tmp_path, "id;price;weight\n1;2,5;1.250\n"))


def test_a_local_time_that_comes_twice_is_refused(main, tmp_path):
    define(main, v="timestamp")
    assert "offset" in refusal(main, one_column(tmp_path, ["2026-11-01 01:30:00"]), timezone="America/New_York")


def test_the_last_row_decides_for_the_first(main, tmp_path):
    define(main, v="float", padding="string")
    # Wide rows, so that the deciding value is in a later batch.
    lines = [f"{number}\t1.234\t{'x' * 100_000}" for number in range(200)]
    main.load("T", write(tmp_path, "\n".join(["id\tv\tpadding", *lines, "200\t1.234,5\tx"])))
    assert (main.get("T", 0)["v"], main.get("T", 200)["v"]) == (1234, 1234.5)
