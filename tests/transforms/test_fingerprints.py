"""A run is full exactly when the code, or what the code uses, has changed."""

import os
import subprocess
import sys
import threading

import pytest

import ontoworld as ow

SCORING = """
import dataclasses, decimal, enum, functools, logging, pathlib, re
import helpers
from helpers import halve
from onto_transform import Input, Output, WorldTransform

LIMIT = 90
WORDS = {"alpha", "beta", "gamma", ("delta", 1)}
PATTERN = re.compile("c[0-9]")
UNUSED = "one"
log = logging.getLogger("scoring")

class Level(enum.Enum):
    LOW = 1, 0.25

    def __new__(cls, value, weight):
        member = object.__new__(cls)
        member._value_, member.weight = value, weight
        return member

class Missing:
    def __init__(self, penalty):
        self.penalty = penalty

    def __reduce__(self):
        return "MISSING"

MISSING = Missing(8)
FEATURES = {"age": 1}.keys()

@dataclasses.dataclass(frozen=True)
class Settings:
    rate: decimal.Decimal = decimal.Decimal("0.5")
    home: pathlib.Path = pathlib.Path("somewhere")

@functools.lru_cache
def cached(key):
    return 2

def make(offset):
    return lambda value: value + offset

shift = make(3)

class Base:
    @property
    def base(self):
        return 4

@WorldTransform(name="scoring", version="1.0", description="first")
class Scoring(Base):
    customers = Input("Customer", properties=["credit_rating"])
    scores = Output("Customer", properties=["risk_score"])

    def __init__(self, settings=Settings(), bonus=5):
        self.settings, self.bonus = settings, bonus

    def compute(self, ctx):
        import late  # a comment
        for customer in ctx.read(self.customers):
            if customer.id not in WORDS and customer.id not in {"x", "y", "z"} and PATTERN.match(customer.id):
                log.debug("scoring")
                score = halve(shift(cached(customer.id))) + helpers.RATE + late.EXTRA + self.base + Level.LOW.value
                score += Level.LOW.weight + MISSING.penalty + len(FEATURES)
                ctx.update(self.scores, customer.id, {"risk_score": min(score + self.bonus, LIMIT)})

if __name__ == "__main__":
    import ontoworld as ow
    print(ow.connect("store").world("test").branch("main").run(Scoring).raise_for_status().mode)
"""
FILES = {
    "scoring.py": SCORING,
    "helpers.py": "import deeper\nRATE = 6\ndef halve(value):\n    return value / deeper.DIVISOR\n",
    "deeper.py": "DIVISOR = 2\n",
    "late.py": "EXTRA = 7\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    "file, old, new, mode",
    [
        ("scoring.py", "min(score", "max(score", "full"),
        ("scoring.py", "LIMIT = 90", "LIMIT = 91", "full"),
        ("scoring.py", '"delta"', '"omega"', "full"),
        ("scoring.py", "c[0-9]", "c[0-8]", "full"),
        ("scoring.py", "LOW = 1", "LOW = 2", "full"),
        ("scoring.py", "0.25", "0.75", "full"),
        ("scoring.py", "Missing(8)", "Missing(9)", "full"),
        ("scoring.py", '"age"', '"size"', "full"),
        ("scoring.py", '"0.5"', '"0.6"', "full"),
        ("scoring.py", "return 2", "return 3", "full"),
        ("scoring.py", "make(3)", "make(4)", "full"),
        ("scoring.py", "return 4", "return 5", "full"),
        ("scoring.py", "bonus=5", "bonus=6", "full"),
        ("scoring.py", '"1.0"', '"1.1"', "full"),
        ("helpers.py", "RATE = 6", "RATE = 7", "full"),
        ("deeper.py", "2", "4", "full"),
        ("late.py", "7", "8", "full"),
        ("scoring.py", "# a comment", "# another\n\n", "up_to_date"),
        ("scoring.py", '"one"', '"two"', "up_to_date"),
        ("scoring.py", '"first"', '"second"', "up_to_date"),
    ],
)
@pytest.mark.folder_only("the caller works out a fingerprint, from files beside the store")
def test_edits(bank, project, file, old, new, mode):
    def run():
        (result,) = bank.run_all(project / "scoring.py")
        return result.raise_for_status().mode

    assert [run(), run()] == ["full", "up_to_date"]
    assert FILES[file].count(old) == 1
    (project / file).write_text(FILES[file].replace(old, new))
    assert run() == mode


@pytest.mark.folder_only("the caller works out a fingerprint, from files beside the store")
def test_scripts_and_the_command_agree_in_any_process(bank, project, onto):
    def script(seed):
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "scoring.py"], cwd=project, env=environment, text=True).strip()

    assert [script("1"), script("2"), script("3")] == ["full", "up_to_date", "up_to_date"]
    onto("run", "scoring.py")
    assert [run.mode for run in bank.runs("scoring")].count("full") == 1


@ow.WorldTransform(name="constant")
class Constant:
    customers = ow.Input("Customer", properties=["region"])
    scores = ow.Output("Customer", properties=["risk_score"])

    def __init__(self, score, extra=None):
        self.score, self.extra = score, extra

    def compute(self, ctx):
        ctx.update(self.scores, "c1", {"risk_score": self.score})


def test_instance_attributes_count(bank):
    modes = [bank.run(Constant(score)).mode for score in (1, 1, 2)]
    assert modes == ["full", "up_to_date", "full"]
    assert bank.run(Constant(1)).status == "SUCCESS" and bank.get("Customer", "c1")["risk_score"] == 1


def test_state_that_cannot_be_read_means_a_full_run_each_time(bank):
    transform = Constant(1, extra=threading.Lock())
    results = [bank.run(transform) for _ in range(2)]
    assert [result.mode for result in results] == ["full", "full"]
    assert "fingerprint" in results[1].reason
