"""The public names of the package."""

from ontoworld._native import __version__ as __version__
from ontoworld.access import Principal, Token
from ontoworld.branch import Branch
from ontoworld.diff import Diff, WriteResult
from ontoworld.errors import (
    AlreadyExistsError,
    ArgumentError,
    AuthenticationError,
    CancelledError,
    ConflictError,
    CorruptError,
    DeadlineError,
    InternalError,
    InvalidError,
    NotFoundError,
    OntoError,
    PermissionDeniedError,
    QuotaError,
    StorageError,
    TransformError,
    UnavailableError,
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
from ontoworld.transform import Input, Output, ScheduleEvent, TransformContext, TransformResult, WorldTransform
from ontoworld.world import World

__all__ = [
    "AlreadyExistsError",
    "ArgumentError",
    "AuthenticationError",
    "Branch",
    "CancelledError",
    "Commit",
    "Comparison",
    "Conflict",
    "ConflictError",
    "CorruptError",
    "DeadlineError",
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
    "PermissionDeniedError",
    "Principal",
    "Quota",
    "QuotaError",
    "Release",
    "Resolution",
    "RunStamp",
    "Scenario",
    "ScheduleEvent",
    "Snapshot",
    "StorageError",
    "Store",
    "Token",
    "Transaction",
    "TransformContext",
    "TransformError",
    "TransformResult",
    "TypeChange",
    "UnavailableError",
    "ValidationError",
    "VerifyReport",
    "World",
    "WorldTransform",
    "WriteResult",
    "connect",
    "infer_schema",
]
