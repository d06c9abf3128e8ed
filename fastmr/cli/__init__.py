"""The command line: its commands, and how their errors reach the user."""

from __future__ import annotations

import gc
import sys
import warnings

import click

import fastmr as mr
from fastmr.cli.hadoop import streaming
from fastmr.cli.jobs import JOB_COMMANDS
from fastmr.cli.streams import discard_unwritable, say
from fastmr.errors import Message


@click.group(
    commands=[*JOB_COMMANDS, streaming], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(mr.__version__, message="fastmr %(version)s")
def commands() -> None:
    """MapReduce on every core of one machine.

    \b
    Example:
      fastmr word-count *.txt -o counts.tsv
    """


def main() -> None:
    gc.freeze()  # or the exit would spend longer on the modules' objects than a small job takes
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(_with_flags(message.args[0]))
            commands(prog_name="fastmr", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        say(error.format_message())
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (mr.FastMRError, OSError) as error:
        say(_described(error))
        sys.exit(1)
    finally:
        discard_unwritable()


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: " * bool(error.filename) + _with_flags(error.strerror)
    return _with_flags(error.message if isinstance(error, mr.FastMRError) else error)


def _with_flags(message: object) -> str:
    return message.with_flags() if isinstance(message, Message) else str(message)
