"""Input files, each written on first use and then kept."""

import gzip
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench import generators as gen
from bench.wide import tables

DEFAULT_FOLDER = Path(tempfile.gettempdir(), "fastmr-bench")
SEED = 1
GENERATORS = {
    "prose": gen.prose,
    "urls": gen.urls,
    "orders": gen.orders,
    "readings": gen.readings,
    "visits": gen.visits,
    "stations": gen.stations,
    "requests": gen.requests,
    "events": gen.events,
    "rising_readings": gen.rising_readings,
    "long_paths": gen.long_paths,
    "sorted_urls": gen.sorted_urls,
    "chinese_prose": partial(gen.prose, chinese=0.9),
    "quoted_orders": partial(gen.orders, quoted=True),
    "distinct_visits": partial(gen.visits, spread="distinct"),
    "hot_visits": partial(gen.visits, spread="hot"),
    "five_stations": partial(gen.stations, distinct=5),
    "crlf_stations": partial(gen.stations, end="\r\n"),
    "purchases": tables.purchases,
    "customers": tables.customers,
    "survey": tables.survey,
    "posts": tables.posts,
    "service": tables.service,
}


@dataclass(frozen=True)
class Input:
    """A generator's text as one file, or as a folder of `files`."""

    generator: str
    files: int = 1
    gzipped: bool = False
    header: str = ""

    def make(self, mb: int, folder: Path) -> Path:
        text = self.text(mb, folder)
        if self == Input(self.generator):
            return text
        if self.files == 1:
            path = text.with_suffix(self._suffix)
            return _cached(path, lambda draft: draft.write_bytes(self._packed(text.read_bytes())))
        path = text.with_name(f"{text.stem}-{self.files}{self._suffix.replace('.', '-')}")
        return _cached(path, partial(self._split, text))

    def text(self, mb: int, folder: Path) -> Path:
        """The one plain file that the other layouts are made from."""
        return _cached(folder / f"{self.generator}-{mb}mb.txt", partial(self._generate, mb * 10**6))

    @property
    def _suffix(self) -> str:
        return (".csv" if self.header else ".txt") + (".gz" if self.gzipped else "")

    def _generate(self, size: int, path: Path) -> None:
        batches = GENERATORS[self.generator](np.random.default_rng(SEED), size)
        with path.open("wb") as file:
            while (room := size - file.tell()) > 0 and (batch := next(batches, b"")):
                file.write(_first_records(batch, room))

    def _split(self, text: Path, folder: Path) -> None:
        folder.mkdir()
        size = text.stat().st_size
        with text.open("rb") as file:
            for n in range(1, self.files + 1):
                lines = file.read(max(0, size * n // self.files - file.tell())) + file.readline()
                (folder / f"{n:05}{self._suffix}").write_bytes(self._packed(lines))

    def _packed(self, lines: bytes) -> bytes:
        content = self.header.encode() + lines
        # Level 6 is the gzip command's default, and so what most files have.
        return gzip.compress(content, 6, mtime=0) if self.gzipped else content


@dataclass(frozen=True)
class Converted:
    """An input in the form that a name's ending stands for."""

    input: Input
    ending: str

    @property
    def header(self) -> str:
        return self.input.header

    def make(self, mb: int, folder: Path) -> Path:
        source = self.input.make(mb, folder)
        return _cached(source.with_name(source.stem + self.ending), partial(self._convert, source))

    def _convert(self, source: Path, path: Path) -> None:
        import polars
        import pyarrow

        if self.ending == ".parquet":
            polars.scan_csv(source, try_parse_dates=True).sink_parquet(path)
            return
        with pyarrow.output_stream(path) as file:  # which compresses as the name says
            file.write(source.read_text("utf-8").encode("gbk" if "gbk" in self.ending else "utf-8"))


@dataclass(frozen=True)
class GroupbyTable:
    """db-benchmark's group-by table as a CSV. Ten million rows are 510 MB."""

    header = ",".join(gen.GROUPBY_COLUMNS) + "\n"
    row_bytes = 51

    def make(self, mb: int, folder: Path) -> Path:
        rows = mb * 10**6 // self.row_bytes
        return _cached(folder / f"groupby-{rows}-rows.csv", partial(self._generate, rows))

    def _generate(self, rows: int, path: Path) -> None:
        with path.open("wb") as file:
            file.write(self.header.encode())
            file.writelines(gen.groupby_table(np.random.default_rng(SEED), rows))


def _first_records(batch: bytes, size: int) -> bytes:
    """The fewest that have `size` bytes, or else all. A line break in quotes ends no record."""
    end = batch.find(b"\n", size - 1) + 1
    while batch.count(b'"', 0, end) % 2:
        end = batch.find(b"\n", end) + 1
    return batch[: end or None]


def _cached(path: Path, write) -> Path:
    """Written aside and renamed, so that an interrupted run leaves no short input."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            write(draft)
            draft.rename(path)
    return path


def warm(path: Path) -> None:
    """Read an input into the page cache, so that the first contender doesn't pay for the disk."""
    for name in path.iterdir() if path.is_dir() else [path]:
        with name.open("rb") as file:
            while file.read(1 << 20):
                pass
