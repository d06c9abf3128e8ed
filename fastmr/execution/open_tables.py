"""Opens sources that are in memory: Results and tables."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.core.settings import Settings
from fastmr.errors import JobError
from fastmr.execution.result_set import ResultSet
from fastmr.formats.base import Dataset, Format
from fastmr.formats.text.lines import WordFormat
from fastmr.storage.sources import ByteSource, TableSource

NO_WORDS = (
    "this source has columns, and no text to find words in: "
    "select one with a Job, and use its Result"
)


def open_tables(
    format: Format | None, sources: Sequence[ByteSource], settings: Settings
) -> Dataset:
    """Their columns are the job's fields, whatever its format."""
    tables = [source.table for source in sources if isinstance(source, TableSource)]
    results = [table for table in tables if isinstance(table, ResultSet)]
    if len(tables) < len(sources) or 0 < len(results) < len(tables):
        raise JobError("files, Results and tables cannot be mixed in one source")
    if isinstance(format, WordFormat):
        raise JobError(NO_WORDS)
    if len(results) == 1:
        return results[0].dataset()
    if results:
        from fastmr.execution.result_list import ResultListFormat

        return ResultListFormat.dataset(results, settings)
    from fastmr.formats.tables.memory import MemoryFormat

    return MemoryFormat().open(sources, (), settings)
