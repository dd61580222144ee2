"""What holds for every command: options, exit statuses, errors, pipes and terminals."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest

HOSTILE = "x\x1b]0;title\x07\x1b[2J\x9b\r\u202eend"


def test_global_options_go_before_or_after_the_command_and_beat_the_environment(onto, bank, world, store):
    store.create_world("other")
    world.create_branch("dev").sql("UPDATE Customer SET name = 'Dev' WHERE id = 'a'")
    before = onto("--world", "test", "--branch", "dev", "--json", "get", "Customer", "a")
    after = onto("get", "Customer", "a", "--json", "--branch", "dev", "--world", "test", env={"ONTO_WORLD": "other"})
    ambient = onto("get", "Customer", "a", "--json", env={"ONTO_WORLD": "test", "ONTO_BRANCH": "dev"})
    assert before.json() == after.json() == ambient.json() == {"id": "a", "name": "Dev", "score": 10}
    assert onto("log", status=1, env={"ONTO_WORLD": ""}).stderr == (
        "error: the store has several worlds: other, test\nhint: choose one with --world or ONTO_WORLD\n"
    )


def test_reading_a_store_that_is_not_there_does_not_make_one(onto, store_path):
    assert "onto world create" in onto("log", status=1).stderr
    assert onto("world", "list", "--json").json() == []
    assert not store_path.exists()


@pytest.mark.folder_only("the default store is a folder")
def test_the_default_store_is_in_the_working_directory(onto, tmp_path):
    onto("world", "create", "here", env={"ONTO_STORE": ""})
    assert [world["name"] for world in onto("--store", tmp_path / ".onto", "world", "list", "--json").json()] == [
        "here"
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["nonsense"],
        ["get", "Customer"],
        ["merge", "dev", "--strategy", "mine"],
        ["quota", "set"],
        ["gc", "--keep", "3m"],
    ],
)
@pytest.mark.folder_only("no store is opened")
def test_wrong_usage_exits_with_2(onto, arguments):
    outcome = onto(*arguments, status=2)
    assert outcome.stdout == ""
    assert "--help" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (["get", "Custmer", "a"], "Customer"),
        (["log", "mian"], "main"),
        (["--world", "tset", "log"], "test"),
        (["metric", "costumers"], "customers"),
        (["sql", "SELECT nmae FROM Customer"], "name"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(onto, bank, arguments, suggestion):
    outcome = onto(*arguments, status=1)
    assert outcome.stdout == ""
    assert re.search(f"^hint: did you mean .{suggestion}", outcome.stderr, re.MULTILINE)


def test_errors_are_json_under_json(onto, bank):
    error = json.loads(onto("--json", "get", "Custmer", "a", status=1).stderr)["error"]
    assert error == {"kind": "not_found", "message": "no type named 'Custmer'", "hint": "did you mean 'Customer'?"}


@pytest.mark.parametrize(
    "arguments",
    [["sql", "SELECT * FROM Customer"], ["export", "Customer", "-"], ["diff", "main~1"], ["diff", "main~1", "--json"]],
)
def test_a_closed_pipe_is_quiet(bank, store_location, arguments):
    bank.load("Customer", pa.table({"id": [f"customer {n}" for n in range(3000)]}))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ontoworld", "--store", store_location, *arguments]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_that_cannot_be_written_is_a_failure(bank, store_location):
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "ontoworld", "--store", store_location, "log"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_users_text_cannot_drive_a_terminal(onto, terminal, bank):
    with bank.transaction(HOSTILE) as tx:
        tx.upsert("Customer", {"id": "a", "name": HOSTILE})
    query = ["sql", "SELECT name FROM Customer"]
    for arguments in [
        ["get", "Customer", "a"],
        ["get", "Customer", HOSTILE],
        ["log"],
        ["diff", "main~1"],
        query,
        [*query, "--format", "csv"],
    ]:
        shown = re.sub(r"\x1b\[[0-9;]*m|\r\n", "", terminal(*arguments).read())
        assert r"x\u{1b}]0;title\u{7}" in shown
        assert not set(shown) & set("\x1b\x07\x9b\r\u202e")
    assert HOSTILE in onto(*query, "--format", "csv").stdout


def test_colour_is_for_terminals_only(onto, terminal, bank):
    bank.sql("UPDATE Customer SET score = 11 WHERE id = 'a'")
    assert "\x1b[31m10\x1b[0m → \x1b[32m11\x1b[0m" in terminal("diff", "main~1").read()
    assert "\x1b" not in onto("diff", "main~1", env={"NO_COLOR": ""}).stdout


def test_deleting_a_world_asks_first(onto, terminal, store, world):
    assert "--yes" in onto("world", "delete", "test", status=1, input="y\n").stderr
    for answer, status, left in [("\n", 1, 1), ("y\n", 0, 0)]:
        asked = terminal("world", "delete", "test")
        asked.read(until="[y/N]")
        asked.type(answer)
        assert (asked.status(), len(store.worlds())) == (status, left)


def test_long_work_shows_progress_on_a_terminal(terminal, bank, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom ontoworld import Input, Output, WorldTransform\n"
        "@WorldTransform(name='slow', per='Customer')\n"
        "class Slow:\n"
        "    customers = Input('Customer', properties=['name'])\n"
        "    scores = Output('Customer', properties=['score'])\n"
        "    def compute(self, ctx):\n"
        "        time.sleep(0.5)\n"
    )
    assert "3 of 3" in terminal("run", "slow.py", "--dry-run").read()


def test_ctrl_c_lands_nothing(terminal, bank, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom ontoworld import Input, Output, WorldTransform\n"
        "@WorldTransform(name='slow')\n"
        "class Slow:\n"
        "    scores = Output('Customer', properties=['score'])\n"
        "    def compute(self, ctx):\n"
        "        ctx.update(self.scores, 'c', {'score': 1})\n"
        "        open('started', 'w').close()\n"
        "        time.sleep(60)\n"
    )
    before = bank.head.id
    running = terminal("run", "slow.py")
    while not (tmp_path / "started").exists():
        assert running.process.poll() is None
        time.sleep(0.02)
    running.process.send_signal(signal.SIGINT)
    assert running.status() == 130
    assert "Traceback" not in running.read()
    assert bank.head.id == before


@pytest.mark.folder_only("no store is opened")
def test_every_command_is_in_the_manual_and_in_completions(onto):
    listing = onto("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = set(re.findall(r"^  ([a-z-]+) ", listing, re.MULTILINE)) - {"help"}
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    script = onto("completions", "bash").stdout
    assert len(commands) > 25
    assert [name for name in commands if f"`{name}" not in manual or name not in script] == []
