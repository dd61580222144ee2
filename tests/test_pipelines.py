"""Pipelines from files and SQLite."""

import sqlite3
from contextlib import closing

import pytest

from tables import column, define, rows, write

PIPELINE = """
[pipeline.people]
type = "T"
url = "sqlite:crm.db"
table = "people"
mode = "replace"
schedule = "0 2 * * *"

[pipeline.people.properties]
id = "person_no"
name = { sql = "first || ' ' || upper(last)" }
"""
LENGTHS = """
from onto_transform import Input, Output, WorldTransform

@WorldTransform(name="lengths", per="T")
class Lengths:
    people = Input("T", properties=["name"])
    out = Output("T", properties=["length"])

    def compute(self, ctx):
        for person in ctx.read(self.people):
            ctx.update(self.out, person.id, {"length": len(person.name)})
"""


def execute(folder, script):
    with closing(sqlite3.connect(folder / "crm.db")) as db:
        db.executescript(script)


@pytest.fixture
def folder(main, tmp_path):
    define(main, name="string", length="int")
    folder = tmp_path / "flow"
    folder.mkdir()
    values = ", ".join(f"({number}, 'Ann', 'lee', 'x')" for number in range(10))
    execute(
        folder,
        f"CREATE TABLE people (person_no INT, first TEXT, last TEXT, unused); INSERT INTO people VALUES {values}",
    )
    write(folder, PIPELINE, "pipelines.toml")
    write(folder, LENGTHS, "lengths.py")
    return folder


def test_only_real_differences_flow_downstream(main, folder):
    assert [result.status for result in main.run_all(folder)] == ["SUCCESS", "SUCCESS"]
    assert main.get("T", 0) == {"id": 0, "name": "Ann LEE", "length": 7}
    head = main.head.id
    execute(folder, "UPDATE people SET unused = 'y'")
    main.run_all(folder)
    assert main.head.id == head
    execute(folder, "UPDATE people SET first = 'Annie' WHERE person_no = 4")
    _, lengths = main.run_all(folder)
    assert (lengths.mode, lengths.processed_count, main.get("T", 4)["length"]) == ("incremental", 1, 9)


def test_replace_deletes_absent_keys_and_leaves_derived_properties(main, folder):
    main.run_all(folder)
    execute(folder, "DELETE FROM people WHERE person_no = 9")
    main.run_all(folder / "pipelines.toml")[0].raise_for_status()
    assert column(main, "length") == [7] * 9


def test_the_commands_take_pipelines(main, folder, onto):
    for command in ("graph", "status", "run"):
        shown = onto(command, folder).stdout
        assert "people" in shown and "lengths" in shown
    assert main.count("T") == 10


def test_a_file_with_options_and_an_expression(main, folder):
    write(folder, "Export\n\nID;Full name;Metres\n1;-;1,75\n2;Bo;2\n", "people.csv")
    pipeline = """
        [pipeline.people]
        type = "T"
        file = "people.csv"
        options = { null = "-" }
        properties = { name = "full name", length = { sql = "metres * 100" } }
    """
    main.run_all(write(folder, pipeline, "pipelines.toml"))[0].raise_for_status()
    assert rows(main) == [{"id": 1, "name": None, "length": 175}, {"id": 2, "name": "Bo", "length": 200}]


def test_column_types_say_what_an_expression_sees(main, folder):
    pipeline = """
        [pipeline.releases]
        type = "T"
        file = "releases.csv"
        column_types = { version = "string", days = "int" }
        properties = { name = { sql = "'v' || version" }, length = { sql = "days * 24" } }
    """
    write(folder, pipeline, "pipelines.toml")
    write(folder, "id,version,days\n1,1.10,2\n", "releases.csv")
    main.run_all(folder / "pipelines.toml")[0].raise_for_status()
    assert rows(main) == [{"id": 1, "name": "v1.10", "length": 48}]
    write(folder, "id,version,days\n1,1.10,two\n", "releases.csv")
    assert "line 2, column days: expected int" in str(main.run_all(folder / "pipelines.toml")[0].error)


def test_with_no_mappings_columns_go_by_name(main, folder):
    pipeline = (
        '[pipeline.p]\ntype = "T"\nurl = "sqlite:crm.db"\nquery = "SELECT person_no AS id, last AS name FROM people;"'
    )
    write(folder, pipeline, "pipelines.toml")
    main.run_all(folder)
    assert main.get("T", 3) == {"id": 3, "name": "lee", "length": 3}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"person_no"', '"person_nr"', "did you mean 'person_no'"),
        ("name = {", "nmae = {", "did you mean 'name'"),
        ("first ||", "frist ||", "frist"),
        ('"person_no"', '"first"', "row 1, column first: expected int, found 'Ann'"),
        ('table = "people"', 'table = "people; DROP TABLE people"', "no such table"),
        ('table = "people"', 'query = "DELETE FROM people RETURNING *"', "only a query that reads"),
        ('table = "people"', "", "exactly one source"),
        ("crm.db", "missing.db", "no such file"),
        ("mode =", "mdoe =", "line 6: unknown field `mdoe`"),
        ("sqlite:crm.db", "postgres://me:hunter2@127.0.0.1/db", "holds a password"),
        ("sqlite:crm.db", "postgres://127.0.0.1:1/hunter2@127.0.0.1/db", "cannot be read"),
        ("sqlite:crm.db", "mysql://me@127.0.0.1:1/db?PWD=hunter2", "holds a password"),
        ('url = "sqlite:crm.db"', 'url_env = "postgres://me:hunter2@127.0.0.1/db"', "name of an environment variable"),
        ('url = "sqlite:crm.db"', 'url = "postgres://me@127.0.0.1:1/db"\npassword_env = "hunter2"', "is not set"),
        ('url = "sqlite:crm.db"', 'file = "postgres://me:hunter2@127.0.0.1/db"', "an address"),
        ("[pipeline.people]", '[pipeline]\nurl = "mysql://me:hunter2@127.0.0.1/db"\n[pipeline.people]', "line 3"),
        ('table = "people"', 'password = "hunter2"', "password_env"),
        ('url = "sqlite:crm.db"', 'url_env = "ONTO_TEST_UNSET"', "ONTO_TEST_UNSET is not set"),
    ],
)
def test_mistakes_are_named(main, folder, onto, old, new, said):
    write(folder, PIPELINE.replace(old, new), "pipelines.toml")
    done = onto("run", folder / "pipelines.toml", status=1)
    assert said in done.stderr and "hunter2" not in done.stdout + done.stderr
    assert rows(main) == [] and not (folder / "missing.db").exists()
