"""What-if branches, and their consequences."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from ontoworld._arguments import names_wrong_arguments
from ontoworld._display import Displayed, Grid
from ontoworld.branch import Branch
from ontoworld.diff import Diff
from ontoworld.merge import MergeOptions, MergeResult, Strategy
from ontoworld.records import Raw

if TYPE_CHECKING:
    from ontoworld.world import World

#: The commit that a scenario began from, or the present head of its source.
Baseline: TypeAlias = Literal["origin", "head"]
ScenarioStatus: TypeAlias = Literal["ACTIVE", "APPLIED", "DISCARDED"]


@dataclass(frozen=True)
class MetricChange:
    """One metric at the baseline and in the scenario; `None` on a side whose schema lacks it."""

    before: Any
    after: Any


@dataclass(frozen=True)
class Comparison(Displayed):
    """A scenario beside its baseline."""

    diff: Diff
    metrics: dict[str, MetricChange]

    @property
    def added(self) -> int:
        """The entities that only the scenario has."""
        return self.diff.added

    @property
    def modified(self) -> int:
        """The entities that differ."""
        return self.diff.modified

    @property
    def deleted(self) -> int:
        """The entities that only the baseline has."""
        return self.diff.deleted

    def _parts(self) -> list[str | Grid]:
        rows = [(name, _brief(change.before), _brief(change.after)) for name, change in self.metrics.items()]
        return [Grid(("metric", "before", "after"), rows), *self.diff._parts()]


def _brief(metric: Any) -> object:
    return metric.to_pylist() if hasattr(metric, "to_pylist") else metric


@names_wrong_arguments
class Scenario(Branch):
    """A branch named `whatif-NAME` that remembers its `source` branch, and the `source_commit` that it began from."""

    def __init__(self, world: World, raw: Raw) -> None:
        super().__init__(world, raw["branch"])
        self.source_commit: str = raw["source_commit"]
        self._raw = raw

    def _info(self) -> dict[str, Any]:
        return self._raw

    @property
    def status(self) -> ScenarioStatus:
        """Where it is in its life, as of now."""
        status: ScenarioStatus = self._world.whatif.scenario(self.name)["status"]
        return status

    def compare(self, against: Baseline = "origin") -> Comparison:
        """What the scenario changes, and every metric before and after."""
        diff, metrics = self._world.whatif.compare_scenario(self.name, against)
        return Comparison(Diff(diff), {name: MetricChange(*sides) for name, sides in metrics.items()})

    def apply(
        self, transforms: Any = None, strategy: Strategy = "fail_on_conflict", **options: Unpack[MergeOptions]
    ) -> MergeResult:
        """Merges it into its source and deletes its branch. On conflicts nothing lands, and it stays active.

        Whichever of `transforms` (a list, a file or a folder) the merge leaves stale are recomputed in the same step.
        """
        return MergeResult._from(self._world.whatif.apply_scenario(self.name, transforms, strategy, options))

    def discard(self) -> None:
        """Deletes its branch and marks it discarded."""
        self._world.whatif.discard_scenario(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.world.scenario, (self.name,)
