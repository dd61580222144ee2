"""What Flight SQL tells tools about worlds, types and keys."""

import pyarrow as pa

from protocols.flight import Bare, column, connect


def test_adbc_sees_the_world_the_ref_and_its_types(tenant, bank):
    bank.create_release("v1")
    with connect(tenant, "reader", ref="v1") as connection:
        [catalog] = connection.adbc_get_objects().read_all().to_pylist()
        [schema] = catalog["catalog_db_schemas"]
        tables = {table["table_name"]: table for table in schema["db_schema_tables"]}
        assert (catalog["catalog_name"], schema["db_schema_name"]) == ("bank", "v1")
        assert sorted(tables) == ["Customer", "Note", "Order"]
        assert [found["column_name"] for found in tables["Note"]["table_columns"]] == ["id", "text"]
        assert connection.adbc_get_table_types() == ["TABLE"]
        assert connection.adbc_get_info()["vendor_name"] == "OntoWorld"

        customer = connection.adbc_get_table_schema("Customer")
        assert customer.types == [pa.string(), pa.string(), pa.int64(), pa.decimal128(10, 2)]
        assert [field.nullable for field in customer] == [False, False, True, True]


def test_a_table_can_be_named_as_it_is_listed(tenant, bank):
    with connect(tenant) as connection:
        joined = 'SELECT main.name FROM "bank"."main"."Customer" main JOIN main.Order o ON o.customer = main.id'
        assert column(connection, joined) == ["Ada"]
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO bank.main.Note VALUES (1, 'bank.main.Note')")
    assert bank.branch("main").get("Note", 1)["text"] == "bank.main.Note"


def test_listings_are_filtered(tenant, bank, stranger):
    tenant.create_world("other")
    stranger.create_world("foreign")
    assert Bare(tenant).rows("CommandGetCatalogs") == [{"catalog_name": "bank"}, {"catalog_name": "other"}]
    client = Bare(tenant, world="bank")

    def tables(*filters):
        return [row["table_name"] for row in client.rows("CommandGetTables", *filters)]

    assert client.rows("CommandGetCatalogs") == [{"catalog_name": "bank"}]
    assert tables("bank", "ma_n", "%er") == ["Customer", "Order"]
    assert tables("other") == tables(None, "dev") == tables(None, None, None, "VIEW") == []
    assert client.rows("CommandGetDbSchemas", None, "x%") == []


def test_keys_and_references(tenant, bank):
    client = Bare(tenant)
    key = client.rows("CommandGetPrimaryKeys", "bank", "main", "Order")
    assert [(row["column_name"], row["key_sequence"]) for row in key] == [("year", 1), ("number", 2)]
    assert client.rows("CommandGetPrimaryKeys", "other", None, "Order") == []

    [imported] = client.rows("CommandGetImportedKeys", None, None, "Order")
    ends = [imported[f"{side}_{part}_name"] for side in ("fk", "pk") for part in ("table", "column")]
    cascade = 0
    assert (ends, imported["delete_rule"]) == (["Order", "customer", "Customer", "id"], cascade)
    assert client.rows("CommandGetExportedKeys", None, None, "Customer") == [imported]
    assert client.rows("CommandGetCrossReference", None, None, "Customer", None, None, "Order") == [imported]
    assert client.rows("CommandGetCrossReference", None, None, "Order", None, None, "Customer") == []
    assert client.rows("CommandGetImportedKeys", None, None, "Customer") == []


def test_the_listed_types_and_their_literals_work_in_sql(tenant, bank):
    client = Bare(tenant)
    types = {row["type_name"]: row for row in client.rows("CommandGetXdbcTypeInfo")}
    assert (types["int"]["data_type"], types["string"]["data_type"]) == (-5, 12)
    for name, text, is_expected in [
        ("date", "2026-03-01", pa.types.is_date32),
        ("timestamp", "2026-03-01 12:00:00", pa.types.is_timestamp),
        ("bytes", "00ff", pa.types.is_binary),
    ]:
        literal = types[name]["literal_prefix"] + text + types[name]["literal_suffix"]
        assert is_expected(client.info("CommandStatementQuery", f"SELECT {literal}").schema.types[0]), name
