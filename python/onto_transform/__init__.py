"""The names that a transform's author needs. `ontoworld` exports the same ones."""

from ontoworld.errors import TransformError
from ontoworld.transform import Collection, Input, Output, Row, TransformContext, TransformResult, WorldTransform

__all__ = [
    "Collection",
    "Input",
    "Output",
    "Row",
    "TransformContext",
    "TransformError",
    "TransformResult",
    "WorldTransform",
]
