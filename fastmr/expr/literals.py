"""Checks of the literals that expressions take, so that a mistake is raised on its own line."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

from fastmr.errors import Advice, JobError, Message, bad_option

T = TypeVar("T")

DATE_DIRECTIVES = "YymdHIMSsfpbBaAzZ%"
FAR = 2**62  # beyond the end of any text

Errors: TypeAlias = Literal["raise", "missing"]


def checked_errors(errors: Errors) -> Errors | None:
    """None stands for the default, which an expression's repr leaves out."""
    if errors not in ("raise", "missing"):
        raise bad_option("errors", "'raise' or 'missing'", errors)
    return None if errors == "raise" else errors


def checked_step(step: timedelta) -> timedelta:
    if not isinstance(step, timedelta) or step <= timedelta():
        raise JobError(f"floor() takes a timedelta above zero, not {step!r}")
    return step


def checked_unit(unit: str | None) -> str | None:
    if unit and not _is_unit(unit):
        raise bad_option("unit", "a symbol such as 'c' or 'kg'", unit)
    return unit or None


def _is_unit(unit: object) -> bool:
    return isinstance(unit, str) and unit.isprintable() and not re.search(r'^[\d.,]|[\d"]$', unit)


def checked_field(name: object) -> int | str:
    if isinstance(name, str) or (type(name) is int and abs(name) < 2**30):
        return name
    raise JobError(f"a field is given by its index or its name, not by {name!r}")


def checked_decimal(decimal: str) -> str:
    if decimal not in (".", ","):
        raise bad_option("decimal", "'.' or ','", decimal)
    return decimal


def checked_thousands(thousands: str | None, decimal: str | None) -> str | None:
    is_mark = isinstance(thousands, str) and len(thousands) == 1 and not thousands.isalnum()
    if thousands and (not is_mark or thousands == decimal):
        raise bad_option("thousands", "one character other than the decimal mark", thousands)
    return thousands or None


def checked_format(format: str | None, year: int | None) -> str | None:
    if not isinstance(format, str | None):
        raise JobError(f"a date format is a string such as '%d/%m/%Y', not {format!r}")
    if year is not None and not (type(year) is int and 1 <= year <= 9999):
        raise bad_option("year", "a year from 1 to 9999", year)
    for directive in re.findall("%(.?)", format or "", re.DOTALL):
        if not directive or directive not in DATE_DIRECTIVES:
            known = " ".join(f"%{letter}" for letter in DATE_DIRECTIVES)
            raise JobError(f"the date format {format!r} has %{directive}; it may have {known}")
    has_year = not format or re.search(r"%[Yys]|^epoch(_[mu]s)?$", format)
    if not has_year and year is None:
        own_job = Advice(
            ", or give year= to .time() or .date() in a job of your own",
            ", or give year= to .time() or .date() in `fastmr run`",
        )
        advice = "the date format {} has no year: write it like '%d/%m/%Y'{}"
        raise JobError(Message(advice, repr(format), own_job))
    if has_year and year is not None:
        raise JobError("year= is for a format that has none, such as '%b %d %H:%M:%S'")
    return format or None


def checked_separator(sep: str | None) -> str | None:
    if sep is not None and not (isinstance(sep, str | bytes) and sep):
        raise JobError(f"split() takes a separator of one character or more, not {sep!r}")
    return sep


def checked_count(option: str, count: int) -> int:
    if type(count) is not int or not 1 <= count < 2**31:
        raise bad_option(option, "a count of 1 or more", count)
    return count


def checked_limit(option: str, count: int) -> int | None:
    """A negative count sets no limit."""
    if not isinstance(count, SupportsIndex):
        raise bad_option(option, "an integer", count)
    return None if count < 0 else clamped(count)


def checked_digits(ndigits: int | None) -> int | None:
    if not isinstance(ndigits, SupportsIndex | None):
        raise JobError(f"round() takes a count of digits, not {ndigits!r}")
    return None if ndigits is None else clamped(ndigits)


def checked_fraction(fraction: float) -> float:
    if not (isinstance(fraction, int | float) and 0 <= fraction <= 1):
        raise bad_option("fraction", "a number from 0 to 1", fraction)
    return float(fraction)


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int):
        raise bad_option("seed", "an integer", seed)
    return seed


def checked_bounds(positions: object, computed: type[T]) -> list[int | T]:
    """The start and stop of `[a:b]`. One of the class `computed` is no literal, and passes."""
    if isinstance(positions, slice) and positions.step in (None, 1):
        start = 0 if positions.start is None else positions.start
        stop = FAR if positions.stop is None else positions.stop
        if all(isinstance(end, (SupportsIndex, computed)) for end in (start, stop)):
            return [end if isinstance(end, computed) else clamped(end) for end in (start, stop)]
    raise JobError(f"a value is sliced as [i] or [a:b], by integers, not [{positions!r}]")


def alternatives(text: object) -> tuple[Any, ...]:
    """One affix or a tuple of them, as `str.startswith` takes."""
    return text if isinstance(text, tuple) else (text,)


def clamped(position: SupportsIndex) -> int:
    """A position that fits a kernel's integer, and means the same."""
    return max(-FAR, min(int(position), FAR))


def refuse_frame(function: str, table: object) -> None:
    """A data frame iterates over its labels, and is a dict of its columns."""
    if hasattr(table, "columns") and hasattr(table, "__arrow_c_stream__"):
        raise JobError(f"{function}() takes a table as a Result: pass Job().run(table)")
