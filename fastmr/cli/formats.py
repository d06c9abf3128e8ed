"""The flags that describe an input, and the format that they make."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import click

import fastmr as mr
from fastmr.cli import terms
from fastmr.cli.options import flag, unescaped
from fastmr.errors import Option

FORMATS: dict[str, Callable[..., mr.Format]] = {
    "csv": mr.csv,
    "fields": mr.fields,
    "lines": mr.lines,
    "access-log": mr.access_log,
    "jsonl": mr.jsonl,
    "parquet": mr.parquet,
    "excel": mr.excel,
    "regex": mr.regex,
}
# The flags that only one format takes, and that therefore choose it.
OWN_FLAGS = {"regex": "regex", "log_format": "access-log", "sheet": "excel"}

FORMAT_FLAGS = [
    flag("--format", "NAME", f"One of {', '.join(FORMATS)}.", type=click.Choice(FORMATS)),
    flag("--sep", "TEXT", r"The separator, such as ';', '\t' or '\001'.", type=unescaped),
    flag("--header/--no-header", None, "Whether there is a header."),
    flag("--quote", "CHAR", 'The quote, if it is not ".'),
    flag("--no-quote", None, "Read quotes as text."),
    flag("--escape", "CHAR", "Makes text of the character after it.", type=unescaped),
    flag("--trim/--no-trim", None, "Whether to drop the blanks round values."),
    flag("--skip-rows", "N", "Pass over each file's first N lines.", type=int),
    flag("--footer", "N", "Pass over each file's last N rows.", type=int),
    flag("--comment", "TEXT", "Pass over lines that start with this.", type=unescaped),
    flag("--regex", "PATTERN", "Its named groups are the fields of a line."),
    flag("--log-format", "FORMAT", "nginx's or Apache's format string for an access log."),
    flag("--sheet", "NAME", "The sheet of an Excel workbook."),
]


class FormatCall(NamedTuple):
    name: str
    options: dict[str, Any]

    def term(self, **more: object) -> terms.Term:
        keywords = {name: terms.constant(value) for name, value in (self.options | more).items()}
        return terms.api(FORMATS[self.name], **keywords)


def take_format(flags: dict[str, Any]) -> FormatCall | None:
    """Remove the format's flags from those that were given. They mean CSV unless they say more."""
    options = {f.name: flags.pop(f.name) for f in FORMAT_FLAGS if f.name and f.name in flags}
    if not options:
        return None
    name = options.pop("format", None) or _implied(options, flags["paths"])
    if options.pop("no_quote", False):
        if "quote" in options:
            raise click.UsageError("--quote and --no-quote cannot go together")
        options["quote"] = None
    if name == "regex":
        if "regex" not in options:
            raise click.UsageError("--format regex needs --regex")
        options["pattern"] = options.pop("regex")
    for option, value in options.items():
        if option not in inspect.signature(FORMATS[name]).parameters:
            raise click.UsageError(f"--format {name} takes no {Option(option, value).as_flag()}")
    return FormatCall(name, options)


def _implied(options: Container[str], paths: Sequence[str]) -> str:
    default = "excel" if paths and paths[0].lower().endswith(".xlsx") else "csv"
    return next((name for option, name in OWN_FLAGS.items() if option in options), default)
