"""Ends a pipeline in an output's encoder, and names the file that each chunk is for."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.core._batch import Column, Step
from fastmr.expr.node import Node
from fastmr.output._partition import Runs
from fastmr.output.base import Chunk, NamedChunks
from fastmr.output.formats import OutputSpec


class PartEncoder:
    """For rows that go to any of a fixed set of parts."""

    def __init__(self, spec: OutputSpec, column: Callable[[Node], Column]) -> None:
        self._names, part = spec.layout.fixed_names(), column(spec.part) if spec.part else None
        columns = [column(node) for node in spec.format.nodes]
        self.step, self._take = spec.format.encoder(columns, part, len(self._names))

    def take(self) -> NamedChunks:
        return [(name, chunk) for name, chunk in zip(self._names, self._take()) if len(chunk)]


class RunEncoder:
    """For rows that come file by file."""

    def __init__(self, spec: OutputSpec, column: Callable[[Node], Column]) -> None:
        self._layout, self._name = spec.layout, ""
        self._chunks: list[tuple[str, Chunk]] = []
        runs = Runs([*map(column, spec.file_keys)], [*map(column, spec.format.nodes)], self._begin)
        encode, self._take = spec.format.encoder(runs.reader.outputs, None, 1)
        runs.reader.connect([encode])
        self.step: Step = runs

    def take(self) -> NamedChunks:
        self._cut()
        chunks, self._chunks = self._chunks, []
        return chunks

    def _begin(self, keys: list[bytes]) -> None:
        self._cut()
        self._name = self._layout.path(keys)

    def _cut(self) -> None:
        self._chunks += [(self._name, chunk) for chunk in self._take() if len(chunk)]
