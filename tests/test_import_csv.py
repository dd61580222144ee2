"""Delimited files as people and programs save them."""

import csv
import gzip
import io
import random

import pyarrow as pa
import pytest

from tables import column, define, refusal, rows, write

PLAIN = 'id,name,score\n1,Zoë,1.5\n2,"Lee, Bo",\n3,Cy,-2\n'
EXPECTED = [
    {"id": 1, "name": "Zoë", "score": 1.5},
    {"id": 2, "name": "Lee, Bo", "score": None},
    {"id": 3, "name": "Cy", "score": -2.0},
]
SEMICOLONS = "id;name;score\n1;Zoë;1,5\n2;Lee, Bo;\n3;Cy;-2\n"
FORMS = {
    "plain": PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no final newline": PLAIN.rstrip(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "gzip": gzip.compress(PLAIN.encode()),
    "gzip in two members": gzip.compress(PLAIN[:20].encode()) + gzip.compress(PLAIN[20:].encode()),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "pipes": SEMICOLONS.replace(";", "|"),
    "title": "Scores, spring term\n\nPrinted:,today\n" + PLAIN,
    "empty rows": PLAIN.replace("\n2", "\n\n,,\n  \n2") + ",,\n\n",
    "header case and spaces": PLAIN.replace("id,name,score", " ID ,Name,SCORE "),
    "quote all": '"id","name","score"\n"1","Zoë","1.5"\n"2","Lee, Bo",""\n"3","Cy","-2"\n',
    "space after comma": 'id, name, score\n1, Zoë, 1.5\n2, "Lee, Bo", \n3, Cy, -2\n',
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "other column order": 'score,id,name\n1.5,1,Zoë\n,2,"Lee, Bo"\n-2,3,Cy\n',
}


@pytest.fixture
def scores(main):
    define(main, name="string", score="float")
    return main


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.folder_only("the caller parses files before any store sees them")
def test_ordinary_forms_read_alike(scores, tmp_path, form):
    scores.load("T", write(tmp_path, FORMS[form]))
    assert rows(scores) == EXPECTED


@pytest.mark.parametrize("form", ["plain", "utf-16", "gzip"])
@pytest.mark.folder_only("the caller parses files before any store sees them")
def test_standard_input(scores, onto, form):
    onto("import", "T", "-", input=FORMS[form])
    assert rows(scores) == EXPECTED


@pytest.mark.folder_only("the caller parses files before any store sees them")
def test_other_encodings_must_be_named(scores, tmp_path):
    path = write(tmp_path, PLAIN.encode("cp1252"))
    message = refusal(scores, path)
    assert "line 2" in message and "not UTF-8" in message and "encoding=" in message
    assert "not Shift_JIS" in refusal(scores, path, encoding="shift_jis")
    assert "encoding=" in refusal(scores, write(tmp_path, PLAIN.encode("utf-16-le"), "bare.csv"))
    scores.load("T", path, encoding="windows-1252")
    assert rows(scores) == EXPECTED


def test_only_quotes_make_empty_text(scores, tmp_path):
    scores.load("T", write(tmp_path, 'id,name\n1,\n2,""\n3,NA\n4,"NA"\n5, x \n'), null="NA")
    assert column(scores, "name") == [None, "", None, "NA", " x "]


def test_text_that_was_guarded_from_a_spreadsheet(scores, tmp_path):
    scores.load("T", write(tmp_path, 'id,name\n="1",="007"\n2,"=""007"""\n3,="a"&"b"\n'))
    assert column(scores, "name") == ["007", '="007"', '="a"&"b"']


def test_a_file_that_quotes_nothing(scores, onto, tmp_path):
    path = write(tmp_path, 'id\tname\n1\t"Big" Al\n2\t"Bo\n3\t"Cy"\n', "data.tsv")
    assert "no_quotes=" in refusal(scores, path)
    onto("import", "T", path, "--no-quotes")
    assert column(scores, "name") == ['"Big" Al', '"Bo', '"Cy"']


def test_a_sparse_row_is_a_note_only_after_a_gap(main, tmp_path):
    define(main, id="string", v="string")
    main.load("T", write(tmp_path, 'id,v\nAnn Lee,"two\nlines"\nBo Wu,\n\nCy,\n'))
    assert column(main, "id") == ["Ann Lee", "Bo Wu", "Cy"]


def test_trim(scores, tmp_path):
    scores.load("T", write(tmp_path, "id,name\n 1 , x \n"), trim=True)
    assert column(scores, "name") == ["x"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('id,name\n1,a\n2,"b\n3,c\n', "line 3: a field opens a quote"),
        ('id,name\n1,"a"b\n', "line 2: a field opens a quote"),
        ("id,name,score\n1,a,1\n2,Lee, Bo,\n3,c,1\n", "line 3: expected 3 fields, found 4"),
        ("id,name,score\n1,a,1\n2,b", "line 3: expected 3 fields, found 2"),
        ("id,name\n1,a\nid,name\n2,b\n", "line 3: the row repeats the header"),
        ("id,name,score\n1,a,1\nTotal,,1\n", "line 3: the last row looks like a row of totals"),
        ("id,score\n1,1\nTotal,1\n", "line 3: the last row looks like a row of totals"),
        ("name,id\na,1\n\nSource: our files,\nAll rights kept\n", "line 5: the row looks like a note"),
        ("id,name\n1,a\nid,name,score\n2,b,1\n3,c,1\n", "line 3: expected 2 fields, found 3"),
        ("id,name,Name\n1,a,b\n", "columns 2 and 3 are both 'name'"),
        ("name,score\na,1\n", "no column for 'id'"),
        ("id,nmae\n1,a\n", "did you mean 'name'"),
        ("1,a,2\n2,b,3\n", "header_row="),
        ("", "empty"),
        (gzip.compress(PLAIN.encode())[:-12], "data.csv"),
    ],
)
def test_broken_files_are_refused_with_the_place(scores, tmp_path, text, said):
    assert said in refusal(scores, write(tmp_path, text))


def test_unknown_columns_can_be_skipped(scores, tmp_path):
    scores.load("T", write(tmp_path, "id,extra,name\n1,x,a\n"), ignore_unknown=True)
    assert rows(scores) == [{"id": 1, "name": "a", "score": None}]


def test_a_given_header_row_makes_all_below_it_data(main, tmp_path):
    define(main, id="string", a="int", b="int")
    main.load("T", write(tmp_path, "id,a\n\nid,a,b\nShell,1,2\nTotal,,3\n"), header_row=3)
    assert column(main, "id") == ["Shell", "Total"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_count_as_an_editor_counts_them(scores, tmp_path, end):
    text = 'Title\n\nid,name,score\n1,"two\nlines",1\n\n2,b,oops\n'.replace("\n", end)
    assert "data.csv, line 7, column score: expected float, found 'oops'" in refusal(scores, write(tmp_path, text))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.folder_only("the caller parses files before any store sees them")
def test_random_text_reads_as_pythons_csv_module_wrote_it(main, tmp_path, seed):
    define(main, a="string", b="string")
    chance = random.Random(seed)

    def text():
        return "".join(
            chance.choices(['"', ",", ";", "\n", "\r\n", " ", "é", "x", "long " * 200], k=chance.randint(1, 6))
        )

    # Enough to cross the reader's buffers.
    expected = [{"id": number, "a": text(), "b": text()} for number in range(800)]
    out = io.StringIO()
    writer = csv.DictWriter(out, ["id", "a", "b"])
    writer.writeheader()
    writer.writerows(expected)
    main.load("T", write(tmp_path, out.getvalue()))
    assert rows(main) == expected


def test_a_column_beside_all_the_properties_is_skipped_with_a_warning(scores, onto, tmp_path):
    file = write(tmp_path, "id,name,My notes,score\n1,a,call back,2.5\n")
    assert "no property for 'My notes'" in onto("import", "T", str(file), "--dry-run").stderr
    with pytest.warns(UserWarning, match="no property for 'My notes'"):
        scores.load("T", file)
    assert rows(scores) == [{"id": 1, "name": "a", "score": 2.5}]
    assert "'x' is not a property" in refusal(scores, pa.table({"id": [1], "name": ["a"], "score": [1.0], "x": [1]}))
