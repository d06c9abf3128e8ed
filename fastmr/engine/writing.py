"""Writes a table: partitions are sorted and rendered in parallel, and take turns to be written."""

from __future__ import annotations

import codecs
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import IO, Any

from fastmr import _system
from fastmr.engine.outcomes import Outcome, Run
from fastmr.engine.render import Renderer, Rendering
from fastmr.engine.settings import MIB
from fastmr.engine.store import Cancelled, Partition, Store
from fastmr.io.compression import Compressor
from fastmr.io.targets import Form, RemoteStage, Stage
from fastmr.io.text import NATIVE

ROW_GROUP = 1 << 16  # rows; fixed, so that a Parquet file does not depend on the run's options
MOST_OPEN_FILES = 64
WRITEBACK = 8 * MIB


class StagedFile:
    """A file in a stage. One of very many is opened for each write."""

    def __init__(self, stage: Stage, name: str, stays_open: bool = True) -> None:
        self._stage, self._name = stage, name
        self._is_remote = isinstance(stage, RemoteStage)
        self._file = stage.open(name, "wb")
        self._stays_open = stays_open or self._is_remote
        if not self._stays_open:
            self._file.close()
        self.size = self._sent = 0

    def write(self, data: Any) -> None:
        opened = nullcontext(self._file) if self._stays_open else self._stage.open(self._name, "ab")
        with self._stage.errors(), opened as file:
            self.size += write_all(file, data)
            if self.size - self._sent >= WRITEBACK and not self._is_remote:
                _system.start_writeback(file.fileno(), self._sent, self.size - self._sent)
                self._sent = self.size

    def finish(self) -> None:
        with self._stage.errors():
            self._file.close()
            self._stage.sync(self._name)

    def close(self) -> None:
        with suppress(Exception):  # the run has failed already
            self._file.close()


def write_all(file: IO[bytes], data: Any) -> int:
    with memoryview(data) as view:
        done = 0
        while done < len(view):
            with view[done:] as rest:
                done += file.write(rest)
    return done


class _Sink:
    """As much of a file as pyarrow needs."""

    closed = False

    def __init__(self, write: Callable[[Any], object]) -> None:
        self.write = write


@contextmanager
def encoded(
    write: Callable[[Any], object], rendering: Rendering, pool: Any
) -> Iterator[Callable[[Any], object]]:
    """Wrap `write` to take rendered chunks. The file is complete if the block ends well."""
    form, settings = rendering.form, rendering.shape.settings
    if form.style == "parquet":
        with _parquet(write, rendering) as write_batch:
            yield write_batch
        return
    compressor = None
    if form.compression:
        compressor = Compressor(write, form.compression, pool, settings.workers // rendering.parts)
        write = compressor.write
    if rendering.is_verbatim and settings.encoding not in NATIVE:
        write = partial(_transcode, write, codecs.getincrementalencoder(settings.encoding)())
    write(rendering.header())
    yield write
    if compressor:
        compressor.finish()


def _transcode(write: Callable[[Any], object], encoder: Any, text: Any) -> None:
    write(encoder.encode(str(text, "utf-8")))


@contextmanager
def _parquet(
    write: Callable[[Any], object], rendering: Rendering
) -> Iterator[Callable[[Any], None]]:
    from fastmr.io.arrow import pyarrow

    pa = pyarrow("Parquet output", "parquet")
    held = pa.schema(rendering.schema()).empty_table()

    def write_batch(batch: Any) -> None:
        nonlocal held
        held = pa.concat_tables([held, pa.table(pa.record_batch(batch))])
        while len(held) >= ROW_GROUP:
            writer.write_table(held[:ROW_GROUP].combine_chunks())
            held = held[ROW_GROUP:]

    with pa.parquet.ParquetWriter(_Sink(write), held.schema, compression="zstd") as writer:
        yield write_batch
        if len(held):
            writer.write_table(held.combine_chunks())


def compression_pool(form: Form, workers: int) -> Any:
    if not form.compression:
        return nullcontext()
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, "fastmr")


class Turns:
    """Lets numbered threads through in order."""

    def __init__(self) -> None:
        self._next, self._is_cancelled = 0, False
        self._waiting: dict[int, threading.Event] = {}
        self._lock = threading.Lock()

    def wait_for(self, number: int) -> None:
        with self._lock:
            is_due = number == self._next or self._is_cancelled
            event = None if is_due else self._waiting.setdefault(number, threading.Event())
        if event:
            event.wait()
        if self._is_cancelled:
            raise Cancelled

    def pass_on(self) -> None:
        with self._lock:
            self._next += 1
            if event := self._waiting.pop(self._next, None):
                event.set()

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            for event in self._waiting.values():
                event.set()


def write_task(
    rendering: Rendering,
    writes: Sequence[Callable[[Any], object]],
    turns: Turns,
    run: Run | None,
    partitions: Iterable[Partition],
    store: Store,
) -> Outcome:
    renderer = Renderer(rendering)
    for partition in partitions:
        for chunks in renderer.chunks(partition, store):
            turns.wait_for(partition.number)
            for write, chunk in zip(writes, chunks):
                if len(chunk):
                    write(chunk)
        turns.pass_on()
    return Outcome()


@contextmanager
def staged_files(stage: Stage, names: Sequence[str]) -> Iterator[list[StagedFile]]:
    """Files that are durable if the block ends well, and closed in any case."""
    with ExitStack() as stack:
        files = []
        for name in names:
            files.append(StagedFile(stage, name, len(names) <= MOST_OPEN_FILES))
            stack.callback(files[-1].close)
        yield files
        for file in files:
            file.finish()
