"""The public API, without the jobs that are written with it."""

from fastmr.aggregates.api import (
    Aggregate,
    collect,
    corr,
    count,
    count_distinct,
    first,
    last,
    max,
    mean,
    median,
    min,
    quantile,
    stddev,
    sum,
    top,
    variance,
)
from fastmr.errors import (
    FastMRError,
    InputError,
    JobError,
    MissingExtraError,
    OutOfMemoryError,
    OutputError,
    OutputExistsError,
    RecordError,
    ResultError,
    SkippedRecordsWarning,
    UserCodeError,
    WorkerError,
)
from fastmr.execution.python_records import Row
from fastmr.execution.user_context import counter, current_file
from fastmr.expr.expr import (
    Expr,
    Order,
    asc,
    desc,
    field,
    filename,
    first_seen,
    record,
    sample,
    value,
    when,
)
from fastmr.formats.access_log import access_log
from fastmr.formats.base import Format
from fastmr.formats.csv.format import csv, fields
from fastmr.formats.excel.format import excel
from fastmr.formats.join import join
from fastmr.formats.jsonl.format import jsonl
from fastmr.formats.regex import regex
from fastmr.formats.tables.parquet import parquet
from fastmr.formats.text.lines import lines, words
from fastmr.job import Job, Output, Source
from fastmr.options import RunOptions
from fastmr.peek import first_lines, inputs
from fastmr.result import Result

__all__ = [
    "Aggregate",
    "Expr",
    "FastMRError",
    "Format",
    "InputError",
    "Job",
    "JobError",
    "MissingExtraError",
    "Order",
    "OutOfMemoryError",
    "Output",
    "OutputError",
    "OutputExistsError",
    "RecordError",
    "Result",
    "ResultError",
    "Row",
    "RunOptions",
    "SkippedRecordsWarning",
    "Source",
    "UserCodeError",
    "WorkerError",
    "access_log",
    "asc",
    "collect",
    "corr",
    "count",
    "count_distinct",
    "counter",
    "csv",
    "current_file",
    "desc",
    "excel",
    "field",
    "fields",
    "filename",
    "first",
    "first_lines",
    "first_seen",
    "inputs",
    "join",
    "jsonl",
    "last",
    "lines",
    "max",
    "mean",
    "median",
    "min",
    "parquet",
    "quantile",
    "record",
    "regex",
    "sample",
    "stddev",
    "sum",
    "top",
    "value",
    "variance",
    "when",
    "words",
]
