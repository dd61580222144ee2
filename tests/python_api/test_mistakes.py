"""What a newcomer gets wrong, and what Python says about it."""

import pickle
import re
import warnings
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import ontoworld as ow
from ontoworld._hints import in_python_terms

CRATES = Path(__file__).parents[2] / "crates"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda main: main.get(1, "Customer"), "get(): type must be text, not int"),
        (lambda main: main.load(pd.DataFrame(), "Customer"), "load(): type must be text, not DataFrame"),
        (lambda main: main.load("Customer", {"id": ["z"]}, dry_run="yes"), "dry_run must be True or False, not str"),
        (lambda main: main.sql(None), "sql(): query must be text, not None"),
        (lambda main: main.export("Customer", 3), "path must be a path, not int"),
        (lambda main: main.transaction().delete(5, "a"), "delete(): type must be text, not int"),
        (lambda main: main.world.branch(main), "name must be text, not Branch"),
        (lambda main: main.world.merge("main", message=5), "merge(): message must be text, not int"),
        (lambda main: main.world.at(0), "a ref is text"),
        (lambda main: ow.connect(5), "connect(): location must be a path, not int"),
        (lambda main: main.load_inferred(pd.DataFrame({"id": [1]})), '{"Customer": frame}'),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(shop, call, message):
    with pytest.raises(ow.InvalidError, match=re.escape(message)) as caught:
        call(shop)
    assert isinstance(caught.value, TypeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_type_error_in_the_callers_own_code_is_left_alone(shop):
    def answers():
        yield len(5)

    with pytest.raises(TypeError, match="has no len") as caught:
        shop.world.merge("main", resolutions=answers())
    assert not isinstance(caught.value, ow.OntoError)


def test_a_bad_option_or_setting_is_named(shop):
    with pytest.raises(ow.InvalidError, match=r"^header_row: "):
        shop.load("Customer", "customers.csv", trim=True, header_row="1")
    with pytest.raises(ow.InvalidError, match='as text, such as "string"'):
        shop.apply_schema({"entity": {"T": {"properties": {"id": str}}}})


def test_sql_does_not_pass_off_a_parameter_as_an_option(shop):
    head = shop.head
    with pytest.raises(ow.InvalidError, match="preview"):
        shop.sql("UPDATE Customer SET visits = 9", dry_run=True)
    assert shop.head == head
    with pytest.warns(UserWarning, match=r"transaction\(message="):
        shop.sql("UPDATE Customer SET visits = 9", message="Nine")
    with warnings.catch_warnings(action="error"):
        assert shop.sql("SELECT $message AS m", message="hi", unused=1).to_pylist() == [{"m": "hi"}]


@pytest.mark.parametrize(
    ("advice", "reworded"),
    [
        ("give --date-order dmy or --date-order mdy", 'give date_order="dmy" or date_order="mdy"'),
        ("if it means no value, give --null '--sheet'", "if it means no value, give null='--sheet'"),
        (
            "give --header-row 4; else --header-row or --delimiter",
            "give header_row=4; else header_row=… or delimiter=…",
        ),
        ("a sheet's date: give --date-format %d/%m/%y", 'a sheet\'s date: give date_format="%d/%m/%y"'),
        ("did you mean '--format'?", "did you mean '--format'?"),
        ("resume it with `onto world resume`", "resume it with `world.resume()`"),
    ],
)
def test_advice_is_put_in_pythons_words(advice, reworded):
    assert in_python_terms(advice) == reworded


def test_every_flag_and_command_that_the_engine_names_has_its_python_words():
    engine = ("model", "storage", "catalog", "core", "sql", "transform", "io", "service")
    files = [path for crate in engine for path in (CRATES / f"onto-{crate}" / "src").rglob("*.rs")]
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    texts = [text for line in lines if not line.lstrip().startswith("//") for text in re.findall(r'"(.*)"', line)]
    advice = [text for text in texts if re.search(r"[ `(]--[a-z]|`onto ", text)]
    assert len(advice) > 30
    left = {name for text in advice for name in re.findall(r"--[a-z-]+|`onto [a-z]+", in_python_terms(text))}
    assert left == {"--sql-memory"}  # set by whoever starts a server


def test_notes_become_warnings_at_the_callers_line(main, tmp_path):
    (tmp_path / "pets.csv").write_text("id,name,kg\n1,=Rex,31.5\n2,Tom,NA\n3,Bun,1.2\n")
    with pytest.warns(UserWarning, match="would be float with null='NA'") as proposed:
        ow.infer_schema(tmp_path / "pets.csv")
    with pytest.warns(UserWarning, match="would be float with null='NA'") as loaded:
        main.load_inferred(tmp_path / "pets.csv")
    with pytest.warns(UserWarning, match="escape_formulas=True") as exported:
        assert main.export("pets", tmp_path / "out.csv") == 3
    assert {each.filename for each in (*proposed, *loaded, *exported)} == {__file__}
    with warnings.catch_warnings(action="error"):
        main.export("pets", tmp_path / "out.csv", escape_formulas=True)


def test_a_list_of_dicts_loads_unless_their_names_differ(shop):
    shop.load("Customer", [{"id": "x", "visits": 5}, {"visits": 6, "id": "a"}])
    assert [shop.get("Customer", key)["visits"] for key in "xa"] == [5, 6]
    with pytest.raises(ow.ValidationError, match="rows 1 and 2 has 'visits'"):
        shop.load("Customer", [{"id": "x", "visits": 7}, {"id": "a"}])
    with pytest.raises(ow.ValidationError, match="list of one dict"):
        shop.load("Customer", {"id": "y", "visits": 1})


def test_a_schema_is_inferred_from_named_frames(main):
    owners = pd.DataFrame({"id": ["007", "008"], "name": ["Ann", None]})
    pets = pl.DataFrame({"id": [1, 2, 3], "owner_id": ["007", "007", "008"]})
    assert main.load_inferred({"owners": owners, "our pets": pets}).rows == 5
    assert main.schema()["entity"]["our pets"]["properties"]["owner_id"]["references"] == "owners"
    assert main.get("owners", "008") == {"id": "008", "name": None}
    with pytest.raises(ow.InvalidError, match="cannot name"):
        ow.infer_schema({"../owners": owners})


def test_insert_returns_the_key(main):
    generated = {"properties": {"id": {"type": "int", "generated": True}, "text": "string"}}
    pair = {"key": ["a", "b"], "properties": {"a": "string", "b": {"type": "int", "default": 4}}}
    main.apply_schema({"entity": {"Note": generated, "Pair": pair}})
    with main.transaction() as tx:
        keys = [tx.insert("Note", {"text": "first"}), tx.insert("Note", {"id": None, "text": "second"})]
        assert tx.insert("Note", {"id": 7}) == 7
        assert tx.insert("Pair", {"a": "x"}) == ("x", 4)
    assert [main.get("Note", key)["text"] for key in keys] == ["first", "second"]


def test_a_script_can_be_run_twice(store, world):
    with pytest.raises(ow.AlreadyExistsError, match="exist_ok=True"):
        store.create_world(world.name)
    assert store.create_world(world.name, exist_ok=True) == world
    with pytest.raises(ow.AlreadyExistsError, match="letter case"):
        store.create_world(world.name.upper(), exist_ok=True)


def test_a_restore_can_be_tried(shop):
    shop.sql("UPDATE Customer SET visits = 9 WHERE id = 'a'")
    head = shop.head
    assert [(cell["old"], cell["new"]) for cell in shop.restore("main~1", dry_run=True).to_arrow().to_pylist()] == [
        ("9", "1")
    ]
    assert shop.head == head


def test_a_transform_that_returns_its_table_is_told_to_write_it(shop):
    @ow.WorldTransform()
    class Returns:
        customers = ow.Input("Customer")
        visits = ow.Output("Customer", properties=["visits"])

        def compute(self, ctx):
            return pd.DataFrame({"id": ["a"], "visits": [2]})

    with pytest.warns(UserWarning, match=r"ctx\.write"):
        assert shop.run(Returns).commit is None
