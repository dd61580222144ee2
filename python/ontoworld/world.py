"""A world: its branches, releases and scenarios, and its upkeep."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from ontoworld._arguments import limit_of, names_wrong_arguments
from ontoworld.branch import Branch
from ontoworld.diff import Diff
from ontoworld.errors import InvalidError
from ontoworld.merge import MergeOptions, MergeResult, Strategy
from ontoworld.records import GcReport, Quota, Release, VerifyReport
from ontoworld.refs import Ref, ref_text
from ontoworld.scenario import Baseline, Scenario
from ontoworld.snapshot import Snapshot

if TYPE_CHECKING:
    import pyarrow

    from ontoworld import _native
    from ontoworld.store import Store

WorldStatus = Literal["CREATING", "ACTIVE", "SUSPENDED", "DELETING", "DELETED"]


class QuotaLimits(TypedDict, total=False):
    """The keywords of `World.set_quota`."""

    branches: int | None
    releases: int | None
    entities: int | None
    storage_bytes: int | None


@names_wrong_arguments
class World:
    """The unit of isolation: it has its own schema, history, files and quota."""

    def __init__(self, store: Store, native: _native.World) -> None:
        self.store = store
        self.name = native.name
        self._native = native

    @property
    def id(self) -> str:
        """A UUID that no other world ever has."""
        return str(self._native.upkeep.info()["id"])

    @property
    def description(self) -> str:
        """Free text, which can be assigned to."""
        return str(self._native.upkeep.info()["description"])

    @description.setter
    def description(self, text: str) -> None:
        self._native.upkeep.set_description(text)

    @property
    def tenant(self) -> str:
        """The owner."""
        return str(self._native.upkeep.info()["tenant"])

    @property
    def creator(self) -> str:
        """Who created it."""
        return str(self._native.upkeep.info()["creator"])

    @property
    def created_at(self) -> datetime:
        """When it was created."""
        return datetime.fromisoformat(self._native.upkeep.info()["created_at"])

    @property
    def status(self) -> WorldStatus:
        """Where it is in its life, as of now."""
        status: WorldStatus = self._native.upkeep.info()["status"]
        return status

    def branch(self, name: str = "main") -> Branch:
        """The branch with this name."""
        return Branch(self, self._native.versions.branch(name)["name"])

    def branches(self) -> list[Branch]:
        """The branches, scenarios' among them, by name."""
        return [Branch(self, info["name"]) for info in self._native.versions.branches()]

    def create_branch(self, name: str, source: Ref = "main", *, description: str = "") -> Branch:
        """Makes a branch at any ref. No data is copied."""
        self._native.versions.create_branch(name, ref_text(source), description)
        return Branch(self, name)

    def delete_branch(self, name: str | Branch) -> None:
        """Deletes a branch other than `main`."""
        self._native.versions.delete_branch(ref_text(name))

    def at(self, ref: Ref) -> Snapshot:
        """A read-only view of the world at any ref, with the schema of that time."""
        return Snapshot(self._native, self._native.snapshot(ref_text(ref)))

    def diff(self, old: Ref, new: Ref) -> Diff:
        """What changes from one ref to the other."""
        return Diff(self._native.versions.diff(ref_text(old), ref_text(new)))

    def merge(
        self,
        source: Ref,
        into: str | Branch = "main",
        strategy: Strategy = "fail_on_conflict",
        **options: Unpack[MergeOptions],
    ) -> MergeResult:
        """Merges any ref into a branch, cell by cell.

        Conflicts are returned, not raised. A result that would break a constraint raises `ValidationError`.
        """
        return MergeResult._from(self._native.versions.merge(ref_text(source), ref_text(into), strategy, options))

    def create_release(self, name: str, source: Ref = "main", description: str = "") -> Release:
        """Names the commit at a ref for good."""
        return Release._from(self._native.versions.create_release(name, ref_text(source), description))

    def releases(self) -> list[Release]:
        """The releases."""
        return [Release._from(raw) for raw in self._native.versions.releases()]

    def delete_release(self, name: str | Release) -> None:
        """Deletes a release. Its name can never be used again."""
        self._native.versions.delete_release(ref_text(name))

    def create_scenario(self, name: str, source: str | Branch = "main", description: str = "") -> Scenario:
        """Makes the branch `whatif-NAME`, which remembers where it began."""
        return Scenario(self, self._native.whatif.create_scenario(name, ref_text(source), description))

    def scenario(self, name: str) -> Scenario:
        """The latest scenario of this name, given with or without `whatif-`."""
        return Scenario(self, self._native.whatif.scenario(name))

    def scenarios(self, *, include_closed: bool = False) -> list[Scenario]:
        """The active scenarios; with `include_closed`, also those that were applied or discarded."""
        return [Scenario(self, raw) for raw in self._native.whatif.scenarios(include_closed)]

    def compare_scenarios(self, scenarios: Iterable[str | Scenario], *, against: Baseline = "origin") -> pyarrow.Table:
        """Counts and metrics side by side, as text: a row for each measure and a column for each scenario."""
        names = [scenarios] if isinstance(scenarios, str) else [ref_text(scenario) for scenario in scenarios]
        return self._native.whatif.side_by_side(names, against)

    def suspend(self) -> None:
        """Refuses writes, other than those that free resources, until `resume`."""
        self._native.upkeep.suspend()

    def resume(self) -> None:
        """Undoes `suspend`. A world over its quota stays suspended until it is within it."""
        self._native.upkeep.resume()

    def quota(self) -> Quota:
        """Each resource's limit and current use."""
        return Quota(**self._native.upkeep.quota())

    def set_quota(self, **limits: Unpack[QuotaLimits]) -> Quota:
        """Sets the given limits and keeps the others; `None` lifts a limit."""
        checked = [(resource, limit_of(f"the limit on {resource}", limit)) for resource, limit in limits.items()]
        return Quota(**self._native.upkeep.set_quota(checked))

    def gc(self, keep: timedelta | None = None, *, dry_run: bool = False) -> GcReport:
        """Removes what nothing reaches. With `keep`, also the data of older commits that no ref needs."""
        if keep is not None and not (isinstance(keep, timedelta) and keep >= timedelta(0)):
            hint = "give how far back history should stay readable, such as timedelta(days=30)"
            raise InvalidError(f"keep must be a timedelta that is not negative, not {keep!r}", hint)
        return GcReport(**self._native.upkeep.gc(keep, dry_run))

    def verify(self) -> VerifyReport:
        """Checks every hash, file, index and constraint, and raises on the first that is wrong."""
        return VerifyReport(**self._native.upkeep.verify())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, World) and (self.store.location, self.id) == (other.store.location, other.id)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.store.world, (self.id,)

    def __repr__(self) -> str:
        return f"<World {self.name!r}>"
