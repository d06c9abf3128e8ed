"""The command line: its commands, and how their errors reach the user."""

from __future__ import annotations

import sys
import warnings

import click

import fastmr as mr
from fastmr.cli.hadoop import streaming
from fastmr.cli.jobs import JOB_COMMANDS
from fastmr.cli.options import worded
from fastmr.cli.run import run
from fastmr.cli.streams import discard_unwritable, say


@click.group(
    commands=[run, *JOB_COMMANDS, streaming],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(mr.__version__, message="fastmr %(version)s")
def commands() -> None:
    """MapReduce on every core of one machine.

    \b
    Examples:
      fastmr run access.log --where 'status >= 500' --by path --top 20
      fastmr word-count *.txt -o counts.tsv
    """


def main() -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(worded(message.args[0]))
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
        return f"{error.filename}: " * bool(error.filename) + worded(error.strerror)
    return worded(error.message if isinstance(error, mr.FastMRError) else error)
