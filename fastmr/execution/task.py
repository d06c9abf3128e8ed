"""What tasks are given and what they give back. All of it can cross to another process."""

from __future__ import annotations

import os
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from fastmr.core.settings import Settings
from fastmr.core.user_context import UserCounter
from fastmr.errors import FastMRError, UserCodeError
from fastmr.exchange.shuffle import ShuffleWriter
from fastmr.exchange.store import Store
from fastmr.expr.node import walk
from fastmr.formats.base import SplitLines
from fastmr.plan.stages import Stage

T = TypeVar("T")
NO_LINE = -1  # of a reducer's exception, for which no one record is to blame
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class TaskContext(NamedTuple):
    stage: Stage
    settings: Settings
    input_size: int | None = None
    splitters: Sequence[bytes] = ()  # of its range exchange
    yields_per_split: bool = False  # and not once for all its splits

    def __reduce__(self) -> tuple[Any, ...]:
        """Nodes go first, from the leaves up, since pickle would recurse down a long chain."""
        nodes = list(walk([*self.stage.input_nodes(), *self.stage.sink_nodes()]))
        return _context, (nodes, *self)


def _context(nodes: object, *fields: Any) -> TaskContext:
    return TaskContext(*fields)


class BadRecord(NamedTuple):
    ordinal: int  # of its split
    line: int  # in that split, from 0, or NO_LINE
    reason: str
    record: bytes = b""
    cause: BaseException | None = None  # the exception, if the user's code raised one
    is_misaligned: bool = False  # the split was cut inside quotes, so the record may be good


class Raised(NamedTuple):
    """An exception of the user's, with its traceback as text, which survives pickling."""

    error: BaseException
    text: str

    @classmethod
    def by(cls, who: str, error: Exception) -> Raised:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = "".join(traceback.format_list([f for f in frames if not is_ours(f.filename)]))
        summary = "".join(traceback.format_exception_only(error)).strip()
        return cls(error, f"{who} raised {summary}" + f"\n{theirs}".rstrip())

    def as_error(self) -> UserCodeError:
        error = UserCodeError(self.text)
        error.__cause__ = self.error
        return error


class TaskResult(Generic[T]):
    def __init__(self, value: T) -> None:
        self.value = value
        self.outputs: dict[str, ShuffleWriter] = {}  # by the name of their exchange
        self.rows = 0  # that reached the sinks
        self.counts: Counter[str | UserCounter] = Counter()
        self.lines: list[SplitLines] = []
        self.fields_seen: set[str] = set()
        self.bad_record: BadRecord | None = None  # that ended the task
        self.deferred_error: FastMRError | None = None  # likewise; raised only if its turn comes
        self.first_skipped: BadRecord | None = None
        self.classes: tuple[set[Any], set[Any]] = (set(), set())  # of Python's keys and values

    def absorb(self, other: TaskResult[Any]) -> None:
        """Add the same task's result on other splits, all but its value and deferred error."""
        for name, writer in other.outputs.items():
            if self.outputs.setdefault(name, writer) is not writer:
                self.outputs[name].absorb(writer)
        self.rows += other.rows
        self.counts.update(other.counts)
        self.lines += other.lines
        self.fields_seen |= other.fields_seen
        self.bad_record = first_of([self.bad_record, other.bad_record])
        self.first_skipped = first_of([self.first_skipped, other.first_skipped])
        for classes, more in zip(self.classes, other.classes):
            classes |= more


def combined(results: Iterable[TaskResult[Any]]) -> TaskResult[None]:
    total = TaskResult(None)
    for result in results:
        total.absorb(result)
    return total


# What the tasks of one call to a runner share, if they are in one process and run only once.
Shared: TypeAlias = dict[object, Any] | None
MOSTLY_PYTHON = "mostly Python"  # is set there once a translation leaves many rows to Python
# One worker's part of a stage. It takes splits as it needs them.
Task: TypeAlias = Callable[[Iterable[Any], Store, Shared], Iterator[TaskResult[T]]]


def is_ours(filename: str) -> bool:
    """Whether a frame is fastmr's. A kernel's frames have the relative path of its source."""
    is_kernel = filename.startswith("fastmr/") and filename.endswith((".pyx", ".pxd"))
    return is_kernel or filename.startswith(_PACKAGE)


def first_of(records: Iterable[BadRecord | None]) -> BadRecord | None:
    return min(filter(None, records), key=lambda record: record[:2], default=None)
