"""The flags that every command shares, and the kinds of value that flags take."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import click
from click import Option

from fastmr import errors


class Command(click.Command):
    """Refuses a second value for a flag that takes one, where click would drop the first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and isinstance(flag, Option) and not (flag.multiple or flag.is_flag):
                raise click.UsageError(f"{flag.opts[0]} takes one value, but is repeated")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """An error is worded here, where the command and so its flags are known."""
        try:
            return super().invoke(ctx)
        except errors.FastMRError as error:
            raise click.ClickException(worded(error.message)) from error


def worded(message: object) -> str:
    """A message with its hints as flags, but for the arguments of an expression's methods."""
    if not isinstance(message, errors.Message):
        return str(message)
    context = click.get_current_context(silent=True)
    if not (context and "where" in context.params):
        return message.with_flags()
    flags = context.params.keys() - {"format"}  # as a hint, that is the one of `.time()`
    parts = (
        _argument(part) if isinstance(part, errors.Option) and part.name not in flags else part
        for part in message.parts
    )
    return errors.Message("{}" * len(message.parts), *parts).with_flags()


def _argument(option: errors.Option) -> str:
    is_of_number = option.name in ("decimal", "thousands", "unit")
    return f".number({option.as_keyword()})" if is_of_number else option.as_keyword()


def given_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Only these are passed on, so that a job's own defaults hold."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def column(text: str) -> int | str:
    """A name, or a number that counts from 1 here and from 0 in Python."""
    if not re.fullmatch(r"-?\d+", text):
        return text
    if int(text) == 0:
        raise click.BadParameter("columns count from 1")
    return int(text) - (int(text) > 0)


def unescaped(text: str) -> str:
    r"""Read `\t`, `\001`, `\x01` and `\\`. Any other backslash is itself."""
    escape = r"\\(?:[t\\]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2})"
    if re.search("[\ud800-\udfff]", text):
        raise click.BadParameter("it is not valid text")
    return re.sub(escape, lambda found: codecs.decode(found[0], "unicode_escape"), text)


def storage_option(text: str) -> tuple[str, str | bool]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter("it takes NAME=VALUE")
    return name, {"true": True, "false": False}.get(value.lower(), value)


def flag(names: str, metavar: str | None, help: str, **settings: Any) -> Option:
    """A flag with no `metavar` takes no value."""
    settings = {"default": None, **settings} if metavar else {"is_flag": True, "default": None}
    return Option(names.split(), metavar=metavar, help=help, **settings)


PATHS = click.Argument(["paths"], metavar="IN...", nargs=-1, required=True)
RUN_FLAGS = [
    flag("-o --output", "OUT", "A file, whose name gives its format, or a folder."),
    flag("-i --input", "IN", "A further input.", multiple=True, default=()),
    flag("--overwrite", None, "Replace what -o names, if it exists."),
    flag("--partitions", "N", "Parts, if OUT is a folder.", type=int),
    flag("--partition-by", "NAME", "A folder in OUT for each value; repeatable.", multiple=True),
    flag("--output-format", "FORMAT", "Of a folder's parts or of a stream, such as csv."),
    flag("--workers", "N", "By default, one for each CPU, up to one per 16MB of memory.", type=int),
    flag("--memory", "SIZE", "The budget, such as 2GB."),
    flag("--temp-dir", "DIR", "Where rows spill beyond the budget."),
    flag("--encoding", "CODEC", "A codec, or bytes."),
    flag("--on-error", "skip|FILE", "For bad records."),
    flag("--progress/--no-progress", None, "By default, on a terminal."),
    flag("--scheduler", "ADDRESS", "Run on this Dask cluster."),
    flag("--shuffle-dir", "DIR", "For its large shuffles: a path or a URL that it shares."),
    flag(
        "--storage-option",
        "NAME=VALUE",
        "For URLs.",
        type=storage_option,
        multiple=True,
        default=(),
    ),
    flag("--split-size", "BYTES", "Input in one piece of work.", type=int),
]
