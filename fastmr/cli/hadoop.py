"""The command `fastmr streaming`, whose flags are Hadoop's."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import click

import fastmr as mr
from fastmr.cli.launch import connected
from fastmr.cli.streams import report
from fastmr.errors import printable
from fastmr.hadoop.arguments import parse_arguments


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def streaming(arguments: Sequence[str]) -> None:
    """Run a Hadoop Streaming job.

    \b
    It takes Hadoop's -input, -output, -mapper, -reducer, -combiner, -files, -file,
    -numReduceTasks, -partitioner, -cmdenv, -D and -jobconf, and also --workers N,
    --memory SIZE, --temp-dir DIR, --scheduler ADDRESS, --shuffle-dir DIR and --overwrite.

    \b
    Example:
      fastmr streaming -files m.py,r.py -input logs -output out -mapper m.py -reducer r.py
    """
    children = logging.getLogger("fastmr.streaming")
    children.addHandler(logging.StreamHandler())
    children.setLevel(logging.INFO)
    options = parse_arguments(arguments)
    with connected(options.pop("scheduler", None)) as client:
        groups = mr.streaming(**options, client=client)
    for group, counters in groups.items():
        lines = [f"\t{printable(name)}={value}" for name, value in counters.items()]
        report("\n".join([printable(group), *lines]))
