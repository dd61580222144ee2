"""The public names of the package."""

from ontoworld._native import __version__ as __version__
from ontoworld.branch import Branch
from ontoworld.diff import Diff, WriteResult
from ontoworld.errors import (
    AlreadyExistsError,
    CancelledError,
    ConflictError,
    CorruptError,
    InternalError,
    InvalidError,
    NotFoundError,
    OntoError,
    QuotaError,
    StorageError,
    TransformError,
    ValidationError,
)
from ontoworld.files import infer_schema
from ontoworld.merge import Conflict, MergeResult, Resolution
from ontoworld.records import (
    Commit,
    GcReport,
    HistoryEntry,
    IoStats,
    Quota,
    Release,
    RunStamp,
    TypeChange,
    VerifyReport,
)
from ontoworld.scenario import Comparison, MetricChange, Scenario
from ontoworld.snapshot import Snapshot
from ontoworld.store import Store, connect
from ontoworld.transaction import Transaction
from ontoworld.transform import Input, Output, TransformContext, TransformResult, WorldTransform
from ontoworld.world import World

__all__ = [
    "AlreadyExistsError",
    "Branch",
    "CancelledError",
    "Commit",
    "Comparison",
    "Conflict",
    "ConflictError",
    "CorruptError",
    "Diff",
    "GcReport",
    "HistoryEntry",
    "Input",
    "InternalError",
    "InvalidError",
    "IoStats",
    "MergeResult",
    "MetricChange",
    "NotFoundError",
    "OntoError",
    "Output",
    "Quota",
    "QuotaError",
    "Release",
    "Resolution",
    "RunStamp",
    "Scenario",
    "Snapshot",
    "StorageError",
    "Store",
    "Transaction",
    "TransformContext",
    "TransformError",
    "TransformResult",
    "TypeChange",
    "ValidationError",
    "VerifyReport",
    "World",
    "WorldTransform",
    "WriteResult",
    "connect",
    "infer_schema",
]
