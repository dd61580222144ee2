"""Transforms: Python classes that declare what they read and write, and land whole or not at all."""

from ontoworld._native import Collection, Row, TransformContext
from ontoworld.transform.declaration import Input, Output, WorldTransform
from ontoworld.transform.results import RunRecord, ScheduleEvent, TransformResult, TransformStatus

__all__ = [
    "Collection",
    "Input",
    "Output",
    "Row",
    "RunRecord",
    "ScheduleEvent",
    "TransformContext",
    "TransformResult",
    "TransformStatus",
    "WorldTransform",
]
