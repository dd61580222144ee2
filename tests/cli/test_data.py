"""Schemas and data from the command line."""

import json
from decimal import Decimal
from pathlib import Path


def test_a_first_session(onto, tmp_path):
    (tmp_path / "schema.toml").write_text('[entity.City.properties]\nid = "string"\npeople = "int"\n')
    (tmp_path / "cities.csv").write_text("id,people\nOslo,709000\n東京,14000000\nNull Island,NA\n")
    onto("world", "create", "atlas")
    assert onto("schema", "apply", "schema.toml").stdout.endswith("to main: Apply schema\n  added type City\n")
    loaded = onto("import", "City", "cities.csv", "--null", "NA").stdout.splitlines()
    assert (loaded[0], loaded[2]) == ("Read 3 rows.", "  City  3 added")
    assert onto("sql", "SELECT * FROM City ORDER BY id").stdout == (
        "id             people\n"
        "Null Island      null\n"
        "Oslo           709000\n"
        "東京         14000000\n"
    )  # fmt: skip
    assert onto("get", "City", "Oslo").stdout == "id      Oslo\npeople  709000\n"
    assert onto("import", "City", "cities.csv", "--null", "NA", "--json").json() == {
        "rows": 3,
        "rejected": 0,
        "commit": None,
    }


def test_schema_show_gives_the_file_back(onto, bank, tmp_path):
    assert onto("schema", "show").stdout == (tmp_path / "schema.toml").read_text()
    (tmp_path / "schema.json").write_text(onto("schema", "show", "--json").stdout)
    assert onto("schema", "apply", "schema.json").stdout == "Nothing changed, so there is no commit.\n"


def test_a_drop_needs_its_flag_and_a_dry_run_lands_nothing(onto, bank, tmp_path):
    file = tmp_path / "schema.toml"
    file.write_text(file.read_text().replace('name = "string"\n', ""))
    before = bank.head.id
    assert "--allow-drop" in onto("schema", "apply", file, status=1).stderr
    assert "dropped property Customer.name" in onto("schema", "apply", file, "--allow-drop", "--dry-run").stdout
    assert bank.head.id == before
    onto("schema", "apply", file, "--allow-drop")
    assert "name" in onto("get", "Customer", "a", "--at", "main~1", "--json").json()
    assert "name" not in onto("get", "Customer", "a", "--json").json()


def test_a_mistake_in_a_schema_names_the_file_and_the_place(onto, world, tmp_path):
    (tmp_path / "bad.toml").write_text('[entity.T.properties]\nid = { type = "int", uniqe = true }\n')
    assert onto("schema", "apply", "bad.toml", status=1).stderr == (
        "error: bad.toml: entity.T.properties.id: no field named 'uniqe'\nhint: did you mean 'unique'?\n"
    )


def test_json_keeps_every_digit(onto, bank):
    row = {"id": -9007199254740993, "customer_id": None, "total": Decimal("1234567890123456789012.34")}
    onto("import", "Order", "-", input=f"id,total\n{row['id']},{row['total']}\n")
    query = ["sql", 'SELECT * FROM "Order" WHERE id = $id', "-p", f"id:int={row['id']}", "--json"]
    assert json.loads(onto("get", "Order", row["id"], "--json").stdout, parse_float=Decimal) == row
    [found] = json.loads(onto(*query).stdout, parse_float=Decimal)
    assert (found["id"], Decimal(found["total"])) == (row["id"], row["total"])


def test_a_composite_key_is_its_parts_or_the_list_that_a_diff_shows(onto, bank):
    assert onto("get", "Knows", "a", "b").stdout == onto("get", "Knows", '["a","b"]').stdout != ""
    assert "(source_id, target_id)" in onto("get", "Knows", "a", status=1).stderr
    assert onto("get", "Knows", "b", "a", status=1).stderr == "error: no Knows with the key 'b', 'a' at main\n"


def test_null_and_the_text_null_look_different(onto, world):
    shown = onto("sql", "SELECT NULL AS a, 'null' AS b, '' AS c, INTERVAL '1' DAY AS d").stdout
    assert shown.splitlines()[1].split()[:4] == ["null", '"null"', '""', "1"]


def test_sql_writes_with_parameters_an_author_and_a_message(onto, bank, recorded_author):
    arguments = ["sql", "-", "-p", "name=O'Neil; --", "-m", "Rename", "--author", "kim", "--json"]
    written = onto(*arguments, input="-- two of them\nUPDATE Customer SET name = $name WHERE score > 0").json()
    assert (written["rows"], written["commit"]["id"]) == (2, bank.head.id)
    assert (bank.head.author, bank.head.message, bank.get("Customer", "b")["name"]) == (
        recorded_author("kim"),
        "Rename",
        "O'Neil; --",
    )


def test_import_dry_run_rejects_and_replace(onto, bank, tmp_path):
    (tmp_path / "in.csv").write_text("id,score\na,11\nd,101\n")
    assert "score" in onto("import", "Customer", "in.csv", status=1).stderr
    tried = onto("import", "Customer", "in.csv", "--rejects", "bad.csv", "--dry-run")
    assert "  ~ a  score: 10 → 11\n" in tried.stdout
    assert "Rejected 1 row: see bad.csv" in tried.stderr
    assert bank.get("Customer", "a")["score"] == 10
    onto("import", "Customer", "-", "--mode", "replace", input="id\na\n")
    assert onto("export", "Customer", "-").stdout.splitlines() == ["id,name,score", "a,Ann,10"]


def test_export_then_import_changes_nothing(onto, bank):
    assert onto("export", "Customer", "c.parquet").stdout == "Wrote 3 rows to c.parquet\n"
    assert onto("import", "Customer", "c.parquet", "--mode", "replace", "--json").json()["commit"] is None


def test_a_folder_becomes_a_world_in_one_command(onto, tmp_path):
    folder = tmp_path / "my shop"
    folder.mkdir()
    (folder / "customers.csv").write_text("customer_id,zip\n1,00501\n2,10001\n")
    (folder / "orders.csv").write_text("order_id,customer_id\n7,1\n8,1\n")
    proposed = onto("schema", "infer", folder).stdout
    onto("import", "--infer", folder, "--dry-run")
    assert onto("world", "list", "--json").json() == []

    onto("import", "--infer", folder)
    shown = onto("world", "show", "--json").json()
    assert (shown["name"], list(shown["entities"].values())) == ("my-shop", [2, 2])
    (tmp_path / "proposed.toml").write_text(proposed)
    assert onto("schema", "apply", "proposed.toml", "--json").json() == {"commit": None}


def test_metrics(onto, bank):
    assert onto("metric", "customers").stdout == "3\n"
    assert onto("metric").stdout == "customers  3\n\nscores\nid  score\na      10\nb       5\n"
    assert onto("metric", "--json").json() == {
        "customers": 3,
        "scores": [{"id": "a", "score": 10}, {"id": "b", "score": 5}],
    }


def test_the_schema_in_the_manual_applies(onto, world, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "schema.md").read_text()
    (tmp_path / "shop.toml").write_text(manual.split("```toml\n")[1].split("```")[0])
    onto("schema", "apply", "shop.toml")
    refusal = onto("sql", "INSERT INTO Product (sku, name, state) VALUES ('p', 'Pen', 'live')", status=1)
    assert "live_products_have_a_price" in refusal.stderr
