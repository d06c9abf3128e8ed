"""What programs print, as the input of a stage, with the counters that they report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fastmr.core.settings import Settings
from fastmr.execution.scan import LEAST_TASK
from fastmr.expr.node import Node
from fastmr.formats.base import Dataset, Scanner, SplitPolicy, SplitStream, sources_in
from fastmr.formats.text.format import text_dataset
from fastmr.formats.text.lines import LineFormat
from fastmr.formats.text.scan import TextScanner, window_size
from fastmr.formats.text.splits import TextSplit, place
from fastmr.hadoop.counters import Counts
from fastmr.storage.sources import Blocks, ByteSource

PILOT_STRIDE = 8  # one mapper in so many runs first


class Printed(ByteSource):
    """What a program prints. It is started when its first block is asked for."""

    needs_caller_thread, is_decoded, is_one_shot = False, True, True

    def __init__(self, name: str, start: Callable[[Counts], Blocks], input_size: int = 0) -> None:
        super().__init__(name)
        self._start = start
        self.counts = Counts()  # complete once its blocks have ended
        # The work that it stands for. However little it reads, a program is worth a task.
        self.weight = max(input_size, LEAST_TASK)

    def blocks(self, size: int) -> Blocks:
        return self._start(self.counts)


class _PrintedScanner(TextScanner):
    def counts(self, split: TextSplit) -> dict[Any, int]:
        """A program's counters leave with its last split."""
        assert isinstance(split.source, Printed)
        return {**super().counts(split), **(split.source.counts if split.ends_file else {})}


class _PrintedFormat(LineFormat):
    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[TextSplit]:
        scanner = _PrintedScanner(self.reader(window_size(settings)), nodes, settings)
        scanner.columns = dict.fromkeys(sources_in(nodes), scanner.reader.outputs[0])
        return scanner


PRINTED = _PrintedFormat(is_open=True)


def printed_lines(
    programs: Sequence[Printed], settings: Settings, chosen: Callable[[int], bool] = lambda _: True
) -> Dataset:
    """The lines of the programs whose numbers are `chosen`, with their ordinals among all.

    Each is a stream that has a size and no ranges, so the worker that reads it starts it.
    """
    placed = [each for each in place(programs) if chosen(each.number)]
    weights = [programs[each.number].weight for each in placed]
    text = text_dataset(PRINTED, placed, False, settings)

    def streams(policy: SplitPolicy) -> Iterator[SplitStream[TextSplit]]:
        for stream, weight in zip(text.splits(policy), weights, strict=True):
            yield stream._replace(stored_size=weight)

    return Dataset(PRINTED, streams, sum(weights), sum(weights))


def pilots_and_others(programs: Sequence[Printed], settings: Settings) -> tuple[Dataset, Dataset]:
    """The lines of a few programs, as a sample of all, and those of the rest."""
    return (
        printed_lines(programs, settings, lambda number: number % PILOT_STRIDE == 0),
        printed_lines(programs, settings, lambda number: number % PILOT_STRIDE != 0),
    )
