"""Why a record is bad, in words that name the option which would settle it."""

from __future__ import annotations

from enum import Enum
from typing import Any

from fastmr.errors import Advice, Message, Option

NOT_UTF8 = Message(
    "is not UTF-8: name the file's codec with {}, such as 'gbk' or 'cp1252'", Option("encoding")
)
_QUOTES_ARE_TEXT = Message("if quotes are text here, use {}", Option("quote", None))


class Problem(Enum):
    """Faults of a record's structure. Those of a value are told by the function that met them."""

    TOO_LONG = Message(
        "the record is over the limit of 256 MiB; is a line break or a closing quote missing?"
    )
    UNCLOSED_QUOTE = "a quote opens and never closes; " + _QUOTES_ARE_TEXT
    TEXT_AFTER_QUOTE = "text follows a closing quote; " + _QUOTES_ARE_TEXT
    QUOTE_SPANS_LINES = (
        Message(
            "the row is short and has a lone quote; if cells hold line breaks here, pass {}, and ",
            Option("quote", '"'),
        )
        + _QUOTES_ARE_TEXT
    )
    NEEDS_QUOTES = Message("a value holds the first file's separator, and the format has no quotes")
    TOTALS_ROW = Message(
        "the row looks like a total: use {} to pass over it, and one more for each note below it; "
        "or {} to read it",
        Option("footer", 1),
        Option("footer", 0),
    )
    JOINED_FOOTERS = Message(
        "the header comes again, as where files were joined, and {} would pass over only the last "
        "one's rows: give the files apart, or pass {} and filter those rows out",
        Option("footer"),
        Option("footer", 0),
    )
    TOO_MANY_FIELDS = Message(
        "the row has more fields than the table; is a separator unquoted, or {} wrong? "
        "A title that was taken for the first row needs {}",
        Option("sep"),
        Option("skip_rows"),
    )
    NOT_AN_OBJECT = Message("the line is not one whole JSON object")
    NOT_A_LOG_LINE = Message(
        "the line is cut short, or is not in the common or combined log format; another needs {}",
        Option("log_format"),
    )
    NOT_IN_LOG_FORMAT = Message("the line is cut short, or does not fit {}", Option("log_format"))
    FIELDS_CHANGED = Message(
        "the log's fields change here: cut the file in two at this line, or give columns by number"
    )
    NO_MATCH = Message("the line does not match the regular expression")
    NO_CLIENT = Message(
        "it is unclear which word before the time is the client; {} gives each word by its place",
        Advice("format=fields()", "--format fields"),
    )


def shown(value: bytes) -> str:
    """A user's text, quoted and cut short for an error."""
    text = value[:200].decode(errors="backslashreplace")
    return repr(text if len(text) <= 80 else text[:77] + "...")


def is_utf8(text: Any) -> bool:
    try:
        str(text, "utf-8")
    except UnicodeDecodeError:
        return False
    return True
