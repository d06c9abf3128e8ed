"""The errors that fastmr raises, besides the usual `OSError`s and `KeyboardInterrupt`."""

from __future__ import annotations

import importlib
from types import ModuleType


class FastMRError(Exception):
    """The base of them all."""


class JobError(FastMRError, ValueError, TypeError):
    """A mistake in a job or in its run options."""


class InputError(FastMRError):
    """An input that cannot be read as the job asks."""


class RecordError(InputError):
    """A bad record. `line` counts from 1."""

    def __init__(self, path: str, line: int, reason: str) -> None:
        super().__init__(path, line, reason)
        self.path, self.line, self.reason = path, line, reason

    def __str__(self) -> str:
        return f"{printable(self.path)}, line {self.line}: {self.reason}"


class ResultError(FastMRError):
    """A result that does not fit its type, or the form that was asked for."""


class OutputError(FastMRError):
    """An output that cannot be written, or not safely."""


class OutputExistsError(OutputError, FileExistsError):
    """An output that exists, or that another run is writing."""


class UserCodeError(FastMRError):
    """A failure of a mapper, combiner or reducer. A mapper's has the record's `path` and `line`."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message, path, line)
        self.path, self.line = path, line

    def __str__(self) -> str:
        place = f"{printable(self.path)}, line {self.line}: " if self.path else ""
        return f"{place}{self.args[0]}"


class WorkerError(FastMRError):
    """A worker that died, or that cannot take part."""


class OutOfMemoryError(FastMRError, MemoryError):
    """The system refused memory that the budget allowed."""


class MissingExtraError(FastMRError, ImportError):
    """An optional package that is not installed."""


class SkippedRecordsWarning(UserWarning):
    """A run passed over bad records, as it was told to."""


def import_extra(module: str, extra: str | None, purpose: str) -> ModuleType:
    """Import an optional package, or say how to install it: by an extra, if one has it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        wanted = f"'fastmr[{extra}]'" if extra else package
        raise MissingExtraError(f"{purpose} needs {package}: pip install {wanted}") from error


def printable(text: str) -> str:
    """Escape whatever a terminal would act on, or could not show."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
