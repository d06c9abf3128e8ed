"""Hadoop Streaming's command line, as the arguments of `fastmr.streaming` and a scheduler."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from fastmr.errors import JobError

_SINGLE = {
    "-output": "output",
    "-mapper": "mapper",
    "-reducer": "reducer",
    "-combiner": "combiner",
    "-partitioner": "partitioner",
    "-numReduceTasks": "num_reduce_tasks",
    "--workers": "workers",
    "--memory": "memory",
    "--temp-dir": "temp_dir",
    "--scheduler": "scheduler",
    "--shuffle-dir": "shuffle_dir",
}
_LISTS = {"-input": "input", "-files": "files", "-file": "files", "-cacheFile": "files"}
_PAIRS = {"-D": "properties", "-jobconf": "properties", "-cmdenv": "cmdenv"}
# Flags that may only name what is the default anyway.
_DEFAULTS = {
    "-inputformat": "org.apache.hadoop.mapred.TextInputFormat",
    "-outputformat": "org.apache.hadoop.mapred.TextOutputFormat",
    "-io": "text",
    "-fs": "file:///",
}
_IGNORED = ("-jt", "-mapdebug", "-reducedebug", "-verbose", "-background")


def parse_arguments(arguments: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"input": [], "files": [], "properties": {}, "cmdenv": {}}
    for flag, values in _by_flag(arguments):
        if flag == "--overwrite":
            found["overwrite"] = True
        elif flag in _LISTS:
            found[_LISTS[flag]] += values
        elif flag in _PAIRS:
            found[_PAIRS[flag]] |= dict(_pair(flag, value) for value in values)
        elif flag in _SINGLE:
            if _SINGLE[flag] in found:
                raise JobError(f"{flag} takes one value, but is repeated")
            found[_SINGLE[flag]] = _single(flag, values)
        elif flag not in _IGNORED and values != [_DEFAULTS.get(flag)]:
            raise JobError(f"{' '.join([flag, *values])} is not supported by fastmr streaming")
    for name in ("input", "output", "mapper"):
        if not found.get(name):
            raise JobError(f"-{name} is required{'; cat changes nothing' * (name == 'mapper')}")
    return found


def _by_flag(arguments: Sequence[str]) -> list[tuple[str, list[str]]]:
    """A flag takes all up to the next, since the shell may have expanded a glob."""
    flags: list[tuple[str, list[str]]] = []
    for argument in arguments:
        if joined := re.fullmatch(r"(-D)(.+=.*)|(--[\w-]+)=(.*)", argument, re.DOTALL):
            flags.append((joined[1] or joined[3], [joined[2] or joined[4]]))
        elif re.fullmatch(r"--?[A-Za-z][\w-]*", argument):
            flags.append((argument, []))
        elif flags:
            flags[-1][1].append(argument)
        else:
            raise JobError(f"{argument!r} follows no flag")
    return flags


def _single(flag: str, values: list[str]) -> str | int:
    if len(values) != 1:
        raise JobError(f"{flag} takes one value; put a command with spaces in quotes")
    if flag not in ("-numReduceTasks", "--workers"):
        return values[0]
    if not values[0].isdecimal():
        raise JobError(f"{flag} takes a count, not {values[0]!r}")
    return int(values[0])


def _pair(flag: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise JobError(f"{flag} takes NAME=VALUE, not {text!r}")
    return name, value
