"""A job's Hadoop properties: which are followed, which refused, and which only passed on."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from fastmr.errors import JobError
from fastmr.options import MOST_PARTS

_RENAMED = {
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.partitioner.class": "mapreduce.job.partitioner.class",
}
# Properties that would change the result, and the values of them that are followed.
_CHANGES_RESULT = re.compile(
    r"stream\..*|textinputformat\..*|.*\.(lineinputformat|keyvaluelinerecordreader|fieldsel)\..*"
    r"|mapred(uce)?\..*(\.class|lazyoutput.*|\.cache\.(files|archives))|aggregate\.max\..*"
    r"|mapreduce\.output\.basename"
)
_FOLLOWED = re.compile(
    r"stream\.(map|reduce)\.(output|input)\.field\.separator=.*"
    r"|stream\.num\.(map|reduce)\.output\.key\.fields=.*"
    r"|stream\.(map|reduce)\.(input|output)=text|stream\.(map|reduce)\.output=keyonlytext"
    r"|stream\.(non\.zero\.exit\.is\.failure|tmpdir|memory\.limit|joindelay\.milli)=.*"
    r"|stream\.map\.input\.ignoreKey=true"
    r"|mapreduce\.job\.output\.key\.comparator\.class=org\.apache\.hadoop\.[\w.]*"
    r"\.KeyFieldBasedComparator"
    r"|mapreduce\.job\.partitioner\.class=org\.apache\.hadoop\.[\w.]*"
    r"\.(KeyFieldBased|Hash)Partitioner",
    re.DOTALL,
)
_CODECS = {
    "Default": "deflate",
    "Deflate": "deflate",
    "Gzip": "gz",
    "BZip2": "bz2",
    "ZStandard": "zst",
}

SPLIT_SIZE = 16 << 20  # the same on every machine, since a mapper may keep state over its split


class Cut(NamedTuple):
    """How a child's line divides: the key is all before the `fields`-th separator."""

    separator: bytes
    fields: int  # 0 if all is key, and there is no value


class Properties:
    def __init__(self, given: Mapping[str, object]) -> None:
        self._values = {
            _RENAMED.get(name, name): str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in given.items()
        }
        for name, value in self._values.items():
            if _CHANGES_RESULT.fullmatch(name) and not _FOLLOWED.fullmatch(f"{name}={value}"):
                raise JobError(f"{name}={value} would change the result, and is not supported")
        if self.reducers > MOST_PARTS:
            raise JobError(f"a job can have {MOST_PARTS:,} reducers, and not {self.reducers:,}")
        self.compression = self._codec()

    def text(self, name: str, default: str = "") -> str:
        return self._values.get(name, default)

    def number(self, name: str, default: int) -> int:
        text = self.text(name, str(default)).strip()
        if not text.isdecimal():
            raise JobError(f"{name} takes a count, not {text!r}")
        return int(text)

    def flag(self, name: str, default: bool) -> bool:
        return {"true": True, "false": False}.get(self.text(name).strip().lower(), default)

    def separator(self, name: str) -> bytes:
        return os.fsencode(self.text(name, "\t"))

    def cut(self, phase: str) -> Cut:
        """For the output of "map" or "reduce"."""
        separator = self.separator(f"stream.{phase}.output.field.separator")
        if self.text(f"stream.{phase}.output") == "keyonlytext":
            return Cut(separator, 0)
        return Cut(
            separator or b"\n", max(self.number(f"stream.num.{phase}.output.key.fields", 1), 1)
        )

    @property
    def combiner_cut(self) -> Cut:
        """A combiner prints keys as it was given them."""
        cut = self.cut("map")
        return Cut(self.to_reducer, cut.fields if cut.separator == self.to_reducer else 1)

    @property
    def to_reducer(self) -> bytes:
        """What joins a key to its value in the input of a reducer or a combiner."""
        return self.separator("stream.reduce.input.field.separator")

    @property
    def to_output(self) -> bytes:
        """What joins them in a part."""
        return self.separator("mapreduce.output.textoutputformat.separator")

    @property
    def reducers(self) -> int:
        return self.number("mapreduce.job.reduces", 1)

    @property
    def split_size(self) -> int:
        most = self.number("mapreduce.input.fileinputformat.split.maxsize", SPLIT_SIZE)
        return max(self.number("mapreduce.input.fileinputformat.split.minsize", 1), most, 1)

    def _codec(self) -> str | None:
        if not self.flag("mapreduce.output.fileoutputformat.compress", False):
            return None
        prefix = "org.apache.hadoop.io.compress."
        codec = self.text(
            "mapreduce.output.fileoutputformat.compress.codec", prefix + "DefaultCodec"
        )
        extension = _CODECS.get(codec.removeprefix(prefix).removesuffix("Codec"))
        if extension is None:
            raise JobError(f"the codec {codec} is not supported: use GzipCodec or ZStandardCodec")
        return extension

    def environment(self) -> dict[str, str]:
        """Every property, under its old name too."""
        old = {old: self._values[new] for old, new in _RENAMED.items() if new in self._values}
        return {re.sub(r"[^A-Za-z0-9]", "_", name): v for name, v in (old | self._values).items()}
