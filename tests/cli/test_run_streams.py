"""`fastmr run` as a process: on pipes, on a terminal, and from its script."""

import bz2
import gzip
import lzma
import os
import pty
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fastmr.cli.table import ROWS, Table
from fastmr.storage.compression import _zstd
from tests.cli.support import COMMAND
from tests.support import run_script

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
HIT = '::1 - - [04/Mar/2024:09:00:00 +0000] "GET /a HTTP/1.1" {} 5\n'


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, _zstd()])
def test_compressed_standard_input_is_read_as_it_is(codec):
    command = [*COMMAND, "run", "-", "--format", "csv", "--agg", "sum(n)"]
    packed = codec.compress(b"k,n\na,9007199254740993\nb,1\n")
    assert subprocess.check_output(command, input=packed) == b"9007199254740994\n"


def test_the_explanation_of_a_pipe_reads_it_too():
    command = [*COMMAND, "run", "-", "--where", "status > 200", "--explain"]
    packed = gzip.compress((HIT.format(200) + HIT.format(404)).encode())
    script = subprocess.check_output(command, input=packed)
    printed = subprocess.check_output([sys.executable, "-c", script], input=packed)
    assert printed.decode() == HIT.format(404)


@pytest.mark.parametrize(
    ("flags", "record"),
    [
        (["--where", "'500' in line"], "got {}\n"),
        (["--where", "status >= 500"], HIT),
        (["--format", "jsonl", "--where", "a.n + 1 > 500"], '{{"a": {{"n": {}}}}}\n'),
    ],
)
def test_a_filter_prints_as_it_goes_until_its_reader_leaves(flags, record):
    with subprocess.Popen([*COMMAND, "run", "-", *flags], text=True, **PIPES) as process:
        for _ in range(2):
            print(record.format(200) + record.format(500), end="", file=process.stdin, flush=True)
            assert process.stdout.readline() == record.format(500)
        process.stdout.close()
        print(record.format(500), end="", file=process.stdin, flush=True)
        assert (process.wait(60), process.stderr.read()) == (0, "")


@contextmanager
def on_a_terminal(*arguments):
    """The process, and a function that gives the next lines that it shows."""
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", *map(str, arguments)]
    with (
        open(ours, encoding="utf-8") as screen,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs, text=True) as process,
    ):
        yield process, lambda count: [screen.readline().rstrip("\n") for _ in range(count)]
    os.close(theirs)


def test_a_terminal_gets_a_table_in_which_text_stays_text(file):
    source = file('city;\x1b[2J\n北京;9\n"a\nb\x07";10\n', "in.csv")
    with on_a_terminal(source, "--order-by", "2", "--header") as (_, shown):
        assert shown(5) == [
            r"city      \x1b[2J",
            "--------  -------",
            "北京            9",
            r"a\nb\x07       10",
            "(2 rows)",
        ]


def test_a_terminal_gets_a_pipes_rows_as_they_come():
    with on_a_terminal("-", "--select", "path,status") as (process, shown):
        print(HIT.format(404), end="", file=process.stdin, flush=True)
        assert shown(3) == ["path  status", "----  ------", "/a       404"]
        process.stdin.close()
        assert shown(1) == ["(1 row)"]


def test_a_table_holds_few_rows_and_cuts_none(capsys):
    table = Table(is_live=False)
    for piece in (b'{"a":"x"}\n' * ROWS + b'{"a":"lo', b'nger","b":[1]}\n'):
        table.write(memoryview(piece))
    assert capsys.readouterr().out == "a\n-\n" + "x\n" * ROWS
    table.finish(["a"], ROWS + 1)
    assert capsys.readouterr().out == "a       b\n------  ---\nlonger  [1]\n(1,001 rows)\n"


def test_an_empty_table_has_its_header(capsys):
    Table(is_live=False).finish(["city", "n"], 0)
    assert capsys.readouterr().out == "city  n\n----  -\n(0 rows)\n"


START = """
import gc, os, sys, _fastmr_start
os.environ.pop(_fastmr_start.THREADS, None)
sys.argv[1:] = ["run", sys.argv[1], "--where", "status > 200"]
_fastmr_start.main()
print(gc.isenabled(), _fastmr_start.THREADS in os.environ)
print(*(name for name in sys.modules if name.startswith("fastmr.translate.")))
"""


@pytest.mark.whole_process
def test_the_script_leaves_the_process_as_it_was_and_loads_no_translator(file):
    printed = run_script(START, file(HIT.format(404)))
    assert printed == HIT.format(404) + "True False\nfastmr.translate.syntax\n"
