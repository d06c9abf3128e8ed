"""The formats that most jobs do not read. Each is imported by the first job that names it."""

from collections.abc import Sequence

from fastmr.errors import JobError, bad_option
from fastmr.formats.base import Format
from fastmr.formats.csv.format import CsvFormat, fields


def access_log(*, log_format: str | None = None, strict: bool = True) -> Format:
    """Apache's and nginx's common and combined logs, or those of the server's own `log_format`.

    The usual fields are host, user, time, method, path, status, size, referer and agent. With
    `strict=False`, a line may be cut or differ after its time and the last field that is read.
    """
    from fastmr.formats.access_log import AccessLogFormat, CustomLogFormat
    from fastmr.formats.log_format import parse_log_format

    if log_format is None:
        return AccessLogFormat(bool(strict))
    parse_log_format(log_format)  # to refuse it at once
    return CustomLogFormat(log_format, bool(strict))


def regex(pattern: str) -> Format:
    """Each line is a record, whose fields are the named groups of a pattern in RE2's syntax.

    A line in which the pattern is not found is bad. A group that took no part is missing.
    """
    from fastmr.formats.regex import RegexFormat, field_names

    names = field_names(pattern, is_bytes=False) if isinstance(pattern, str) else []
    if not names or len(set(names)) < len(names):
        raise JobError(
            "the pattern must be a string whose fields are groups with different names, "
            f"such as (?P<level>[A-Z]+), not {pattern!r}"
        )
    return RegexFormat(pattern)


def parquet() -> Format:
    """Parquet files, whose columns keep their types and are joined by name."""
    from fastmr.formats.tables.parquet import ParquetFormat

    return ParquetFormat()


def excel(
    sheet: int | str | None = None,
    header: bool | None = None,
    *,
    skip_rows: int = 0,
    footer: int | None = None,
) -> Format:
    """A sheet of each workbook, by its name or its index from 0. Columns keep their types.

    Without `sheet`, a workbook must have just one that is filled. The other options are `csv`'s.
    """
    from fastmr.formats.excel.format import ExcelFormat
    from fastmr.formats.excel.sheet import ExcelOptions

    for name, value, takes, is_good in (
        ("sheet", sheet, "a name or an index", sheet is None or type(sheet) in (int, str)),
        ("header", header, "True, False or None", isinstance(header, bool | None)),
        ("skip_rows", skip_rows, "a count of rows", _is_count(skip_rows)),
        ("footer", footer, "a count of rows", footer is None or _is_count(footer)),
    ):
        if not is_good:
            raise bad_option(name, takes, value)
    return ExcelFormat(options=ExcelOptions(sheet, header, skip_rows, footer))


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 0


def w3c_log(sep: str | None, names: Sequence[str]) -> Format:
    """Directives are passed over. A server that is set up anew names other fields: an error."""
    from fastmr.formats.w3c_log import W3cLogFormat

    format = fields(sep)
    assert isinstance(format, CsvFormat)
    return W3cLogFormat(format.options, names=tuple(names))
