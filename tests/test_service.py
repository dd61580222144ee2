"""What the service layer adds to the core: locations, authors, and writes that retry by themselves."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import ontoworld as ow

COUNTER = {"entity": {"Counter": {"properties": {"id": "int", "n": "int"}}}}


@pytest.mark.parametrize("location", ["mysql://user:secret@127.0.0.1/db", "ftp://127.0.0.1"])
def test_an_unknown_kind_of_location_is_refused_and_not_taken_for_a_folder(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(ow.InvalidError, match=location.split(":")[0]) as refusal:
        ow.connect(location)

    assert "secret" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("variable", "author"), [("", "login"), ("Ada", "Ada")])
def test_the_author_is_onto_author_or_else_the_user(store_path, monkeypatch, variable, author):
    monkeypatch.setenv("USER", "login")
    monkeypatch.setenv("ONTO_AUTHOR", variable)
    main = ow.connect(store_path).create_world("w").branch("main")

    main.apply_schema(COUNTER)

    assert main.head.author == author


def test_a_memory_budget_that_is_no_number_is_refused(store_path, monkeypatch):
    monkeypatch.setenv("ONTO_MEMORY_BYTES", "plenty")
    with pytest.raises(ow.OntoError, match="ONTO_MEMORY_BYTES is 'plenty'"):
        ow.connect(store_path)


def test_racing_sql_updates_all_land(main):
    main.apply_schema(COUNTER)
    main.sql("INSERT INTO Counter VALUES (1, 0)")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: main.sql("UPDATE Counter SET n = n + 1"), range(40)))

    assert main.get("Counter", 1)["n"] == 40
