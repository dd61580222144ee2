"""The README and the tutorial work as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

# A block that follows "`NAME`:" is a file to save under that name.
BLOCK = re.compile(r"(?:`([\w./-]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page):
    return BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))


def run(command, folder):
    """What a terminal shows, and whether the command succeeded."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {name: value for name, value in os.environ.items() if not name.startswith("ONTO_")} | {"PATH": path}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    return done.stdout, done.returncode == 0


def save(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")


def test_the_examples_in_the_readme_run(tmp_path):
    save(tmp_path, "exports/orders.csv", "id,amount\n1,5\n2,7\n")
    (script,) = [text for _, language, text in blocks("README.md") if language == "python"]
    save(tmp_path, "example.py", script)
    shell = [line for _, language, text in blocks("README.md") if language == "sh" for line in text.splitlines()]
    commands = [line for line in shell if line.startswith(("onto import", "onto sql"))]
    assert commands
    for command in ["python example.py", *commands]:
        shown, succeeded = run(command, tmp_path)
        assert succeeded, shown


def test_the_tutorial_prints_what_it_shows(tmp_path):
    commands = 0
    for name, language, text in blocks("docs/tutorial.md"):
        if language != "console":
            save(tmp_path, name, text)
            continue
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, expected = step.partition("\n")
            shown, succeeded = run(command, tmp_path)
            pattern = ".+?".join(re.escape(part) for part in " ".join(expected.split()).split("…"))
            assert re.fullmatch(pattern, " ".join(shown.split())), f"$ {command}\n{shown}"
            assert succeeded != expected.startswith("error:"), command
            commands += 1
    assert commands > 15


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
