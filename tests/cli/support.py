import shlex
import subprocess
import sys

from click.testing import CliRunner

from fastmr.cli import commands

COMMAND = [sys.executable, "-m", "fastmr"]


def cli(*arguments, input="", **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=input, capture_output=True, text=True, timeout=120, **options
    )


def run(line, *more, **options):
    """`fastmr run` in this process, which is quicker than a new one. Its errors are raised."""
    arguments = ["run", *shlex.split(line), *map(str, more)]
    done = CliRunner().invoke(commands, arguments, standalone_mode=False, **options)
    if done.exception:
        raise done.exception
    return done.stdout


def rows(line, *more, **options):
    return [row.split("\t") for row in run(line, *more, **options).splitlines()]
