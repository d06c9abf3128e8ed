"""The errors that fastmr raises, besides the usual `OSError`s and `KeyboardInterrupt`."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """A hint: the option that settles an error, perhaps with a value for it."""

    name: str
    value: object = ...

    def as_keyword(self) -> str:
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"

    def as_flag(self) -> str:
        flag = self.name.replace("_", "-")
        if self.value is None or self.value is False:
            return f"--no-{flag}"
        return (
            f"--{flag}" if self.value is ... or self.value is True else f"--{flag} {self.value!r}"
        )


class Advice(NamedTuple):
    """A hint that is worded in one way for Python and in another for the command line."""

    python: str
    shell: str = ""

    def as_keyword(self) -> str:
        return self.python

    def as_flag(self) -> str:
        return self.shell


class Message(str):
    """An error's text as Python shows it. It keeps its hints, which a shell words as flags.

    `Message("{} exists: pass {}", name, Option("overwrite", True))` fills each `{}` in turn, so
    users' text goes in as a value. `+` keeps the hints, and an f-string loses them.
    """

    parts: tuple[str | Option | Advice, ...]

    def __new__(cls, template: str, *values: object) -> Self:
        first, *rest = template.split("{}")
        parts: list[str | Option | Advice] = [first]
        for value, text in zip(values, rest, strict=True):
            if isinstance(value, Message):
                parts += [*value.parts, text]
            else:
                parts += [value if isinstance(value, Option | Advice) else str(value), text]
        self = super().__new__(
            cls, "".join(p if isinstance(p, str) else p.as_keyword() for p in parts)
        )
        self.parts = tuple(parts)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, ("{}" * len(self.parts), *self.parts)

    def __add__(self, other: str) -> Message:
        return Message("{}{}", self, other)

    def __radd__(self, other: str) -> Message:
        return Message("{}{}", other, self)

    def names(self, option: str) -> bool:
        return any(isinstance(part, Option) and part.name == option for part in self.parts)

    def with_flags(self) -> str:
        return "".join(part if isinstance(part, str) else part.as_flag() for part in self.parts)


class FastMRError(Exception):
    """The base of them all."""

    @property
    def message(self) -> Message:
        return Message("{}", self.args[0] if self.args else "")

    def __str__(self) -> str:
        return str(self.message)


class JobError(FastMRError, ValueError, TypeError):
    """A mistake in a job or in its run options."""


class AbsentFieldError(JobError):
    """A field that no record turned out to have."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message, field)
        self.field = field


class InputError(FastMRError):
    """An input that cannot be read as the job asks."""


class RecordError(InputError):
    """A bad record. `line` counts from 1."""

    def __init__(self, path: str, line: int, reason: str) -> None:
        super().__init__(path, line, reason)
        self.path, self.line, self.reason = path, line, reason

    @property
    def message(self) -> Message:
        return Message("{}, line {}: {}", printable(self.path), self.line, self.reason)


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

    @property
    def message(self) -> Message:
        place = f"{printable(self.path)}, line {self.line}: " if self.path else ""
        return Message("{}{}", place, self.args[0])


class WorkerError(FastMRError):
    """A worker that died, or that cannot take part."""


class OutOfMemoryError(FastMRError, MemoryError):
    """The system refused memory that the budget allowed."""


class MissingExtraError(FastMRError, ImportError):
    """An optional package that is not installed."""


class SkippedRecordsWarning(UserWarning):
    """A run passed over bad records, as it was told to."""


def bad_option(name: str, takes: str, value: object) -> JobError:
    return JobError(Message("{} takes {}, not {}", Option(name), takes, f"{value!r:.80}"))


def unwritable(value: bytes, holds: str) -> OutputError:
    shown = value[:60].decode(errors="replace")
    return OutputError(
        f"the value {shown!r} holds {holds}, which tab-separated output cannot: "
        "write to a .csv file"
    )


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


class Misfit(Exception):
    """A translation has met what it cannot hold, so its work is done again. No user sees it."""
