"""One race: a job on an input, and who runs it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.answers import digest
from bench.inputs import Converted, GroupbyTable, Input


@dataclass(frozen=True)
class Contender:
    """A module of `bench.contenders`, and the fields of `Task` that it is run with."""

    name: str
    module: str
    settings: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    name: str
    job: str
    input: Input | Converted | GroupbyTable
    mb: int
    contenders: tuple[Contender, ...]
    answer: Callable[[Path], object] = digest
    output: str = "out.tsv"  # whose name gives its format
    other: Input | None = None  # a join's right side

    def sources(self, data: Path) -> list[Path]:
        return [input.make(self.mb, data.resolve()) for input in (self.input, self.other) if input]


def enter(module: str, variant: str = "", **settings) -> Contender:
    return Contender(f"{module}-{variant}" if variant else module, module, settings)
