"""Runs a job translated and in plain Python, and compares all that a user could see."""

import struct
from collections import defaultdict

import fastmr as mr
from fastmr.translate.functions import FAULT
from tests.support import PLAIN


def exactly(value):
    """Equal only for values of one class, and for floats of the same bits."""
    if isinstance(value, dict):
        return "dict", [*map(exactly, value.items())]
    if isinstance(value, tuple | list):
        return type(value).__name__, [*map(exactly, value)]
    return type(value).__name__, struct.pack("d", value) if type(value) is float else value


def outcome(job, content, setup, **options):
    """A job's columns, rows and counts, or else its error; and its counters."""
    try:
        result = setup.run(job.run, content, **options)
    except mr.UserCodeError as error:
        cause = error.__cause__
        return (type(cause), str(cause), error.line), None
    except (mr.RecordError, mr.JobError, mr.ResultError) as error:
        return (type(error), getattr(error, "line", None)), None
    counts = {name: result.counters[name] for name in ("records_used", "groups", "rows")}
    return (result.columns, [*map(exactly, result)], counts), result.counters


def as_bytes(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def check(job, lines, setup=PLAIN, **options):
    """Return the translated run's counters, or None if both runs end in the same error."""
    assert FAULT not in job.explain(), job.explain()
    content = lines if isinstance(lines, bytes) else as_bytes(lines)
    found, counters = outcome(job, content, setup, **options)
    expected, _ = outcome(job, content, PLAIN, translate=False, **options)
    assert found == expected, f"{found} != {expected}"
    return counters


def is_native(job):
    return all(": native" in line for line in job.explain().splitlines())


def plain_pairs(mapper, lines):
    return [pair for line in lines for pair in mapper(line) or ()]


def plain_reduce(reducer, pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return [pair for key in sorted(groups) for pair in reducer(key, iter(groups[key])) or ()]
