"""Sixty real versions of the S&P 500 list, replayed as commits."""

import csv
from datetime import timedelta

import ontoworld as ow

RENAMED_FROM = {"Security": "Name", "GICS Sector": "Sector"}


def read(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def schema_for(columns):
    properties = {name: {"type": "string"} for name in columns}
    for new, old in RENAMED_FROM.items():
        if new in properties:
            properties[new]["renamed_from"] = old
    return {"entity": {"Company": {"key": "Symbol", "properties": properties}}}


def by_symbol(rows):
    return {row["Symbol"]: {name: value or None for name, value in row.items() if name} for row in rows}


def test_each_diff_matches_and_each_version_reads_back_after_gc(store_location, world, main, shared_data):
    folder = shared_data / "sp500-history"
    versions = read(folder / "EXPECTED_DIFFS.tsv", "\t")
    assert len(versions) == 60
    companies = {version["file"]: by_symbol(read(folder / version["file"])) for version in versions}
    commits, columns = {}, {}
    for version in versions:
        name, previous = version["file"], version["compared_with"]
        columns[name] = list(companies[name]["MMM"])
        with main.transaction(name) as tx:
            tx.apply_schema(schema_for(columns[name]))
            tx.load("Company", folder / name, mode="replace")
        commits[name] = main.head
        if previous:
            diff = world.diff(commits[previous], commits[name])
            shared = set(columns[name]) & set(columns[previous])
            cells = diff.to_arrow().to_pylist()
            modified = {cell["key"] for cell in cells if cell["change"] == "modified" and cell["property"] in shared}
            expected = tuple(int(version[count]) for count in ("added", "removed", "modified"))
            assert (diff.added, diff.deleted, len(modified)) == expected, name

    main.compact()
    world.gc()
    world.gc(keep=timedelta(days=1))
    reopened = ow.connect(store_location).world("test")
    reopened.verify()
    for name, commit in commits.items():
        assert by_symbol(reopened.at(commit).sql("SELECT * FROM Company").to_pylist()) == companies[name], name

    # The history of a renamed property reaches back to before its rename.
    sectors = [entry for entry in main.history("Company", "MMM") if "GICS Sector" in entry.changed]
    assert [entry.commit.message[:3] for entry in sectors[:2]] == ["055", "054"]
