"""Transforms given as a file or a folder."""

import sys

import pytest

import ontoworld as ow


def source(name, property, value, head=""):
    return f"""
{head}
from onto_transform import Input, Output, WorldTransform

@WorldTransform(name="{name}")
class {name.title()}:
    customers = Input("Customer", properties=["region"])
    target = Output("Customer", properties=["{property}"])

    def compute(self, ctx):
        print("computing")
        ctx.update(self.target, "c1", {{"{property}": {value}}})
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def write(name, **files):
        (tmp_path / name).mkdir()
        for stem, text in files.items():
            (tmp_path / name / f"{stem}.py").write_text(text)
        return tmp_path / name

    return write


def test_a_folder_gives_each_transform_once_and_skips_tests(bank, folder):
    path = folder(
        "jobs",
        a=source("first", "name", "'x'", head="from b import Second"),
        b=source("second", "segment", "'y'"),
        test_a="raise SystemExit",
        _scratch="raise SystemExit",
    )
    assert sorted(result.name for result in bank.run_all(path)) == ["first", "second"]
    assert [result.name for result in bank.run_all(path, only="second")] == ["second"]


def test_two_folders_keep_their_own_helpers(bank, folder):
    for label in ("one", "two"):
        job = source("job", "name", "wording.LABEL", head="import wording")
        bank.run_all(folder(label, job=job, wording=f"LABEL = {label!r}"))
        assert bank.get("Customer", "c1")["name"] == label


def test_an_instance_stands_in_for_its_class(bank, folder):
    text = source("job", "name", "self.label") + "job = Job()\njob.label = 'configured'\n"
    (result,) = bank.run_all(folder("jobs", job=text) / "job.py")
    assert (result.status, bank.get("Customer", "c1")["name"]) == ("SUCCESS", "configured")


@pytest.mark.parametrize("text, named", [("def broken(:", "SyntaxError"), ("\nimport nowhere", "line 2")])
def test_a_file_that_cannot_be_loaded_shows_where(bank, folder, text, named):
    with pytest.raises(ow.TransformError, match=named) as raised:
        bank.run_all(folder("jobs", job=text))
    assert "job.py" in str(raised.value) and "loading.py" not in str(raised.value)


def test_prints_stay_out_of_the_commands_json(bank, folder, onto):
    outcome = onto("--json", "run", folder("jobs", job=source("job", "name", "'x'", head="print('loading')")))
    assert outcome.json()
    assert "loading" in outcome.stderr and "computing" in outcome.stderr
