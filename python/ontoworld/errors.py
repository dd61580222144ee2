"""The exceptions that OntoWorld raises, divided by what the caller can do next."""

from __future__ import annotations

from ontoworld._hints import in_python_terms


class OntoError(Exception):
    """The root of every OntoWorld exception.

    `code` is stable between releases; `message` and `hint` are for people and may be reworded.
    """

    code: str = "error"

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class InvalidError(OntoError):
    """The request itself is wrong: a bad name, option, query or file."""

    code = "invalid"


class ArgumentError(InvalidError, TypeError):
    """An argument has the wrong Python type, or is not one that the call takes. It is also a `TypeError`."""


class NotFoundError(OntoError):
    """No world, ref, type, property or entity has that name."""

    code = "not_found"


class AlreadyExistsError(OntoError):
    """The name or key is taken."""

    code = "already_exists"


class ConflictError(OntoError):
    """Another writer changed what this one relied on. Nothing was written, and trying again may succeed."""

    code = "conflict"


class ValidationError(OntoError):
    """The data breaks a type, constraint or rule. Nothing was written."""

    code = "validation"


class QuotaError(OntoError):
    """A limit was reached, or the world is suspended."""

    code = "quota"


class TransformError(OntoError):
    """A transform failed, or is declared wrongly."""

    code = "transform"


class CorruptError(OntoError):
    """A stored file or record is damaged or missing."""

    code = "corrupt"


class StorageError(OntoError):
    """A file or database could not be read or written."""

    code = "io"


class CancelledError(OntoError):
    """The work was stopped before it finished."""

    code = "cancelled"


class AuthenticationError(OntoError):
    """The token is missing, unknown, expired or revoked."""

    code = "unauthenticated"


class PermissionDeniedError(OntoError):
    """The token's role does not allow this."""

    code = "denied"


class UnavailableError(OntoError):
    """The server is busy, stopping or out of reach. Trying again later may succeed."""

    code = "unavailable"


class DeadlineError(OntoError):
    """The work took longer than the server allows."""

    code = "timeout"


class InternalError(OntoError):
    """A fault in OntoWorld itself."""

    code = "internal"


_BY_CODE = {error.code: error for error in OntoError.__subclasses__()}


def from_code(code: str, message: str, hint: str | None) -> OntoError:
    """Builds the exception for one of the engine's errors."""
    return _BY_CODE.get(code, OntoError)(message, hint and in_python_terms(hint))
