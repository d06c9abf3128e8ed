"""The command line, as a process."""

import shutil

import pytest

from tests.cli.support import cli


@pytest.mark.parametrize(
    ("arguments", "input", "output"),
    [
        ("word-count - --lower --top 1 --delimiters ,", "b,A a", "a\t2\n"),
        ("dedupe - --sep ; --header", 'k;v\n2;"a\nb"\n2;"a\nb"\n', 'k;v\n2;"a\nb"\n'),
        ("access-count - --format fields --comment # --footer 1", "#a\nb\nTotal\n", "b\t1\n"),
        ("access-count - --sep , --no-header --escape \\", "a\\,b,1\n", "a,b\t1\n"),
        ("dedupe - --format csv --key k --keep last --by 2", "k,v\na,10\na,9\n", "k,v\na,10\n"),
        ("dedupe - --keep-order", "b\na\nb", "b\na\n"),
        ("date-count - --column 2 --date-format %d/%m/%Y", "x;01/02/2017", "2017-02-01\t1\n"),
        ("reformat-dates - --column day", "Day,n\r\n20171128,1", "Day,n\r\n2017-11-28,1"),
        (
            "hottest-days - -k 1 --decimal , --unit f",
            "20200101;1,5F",
            "2020-01-01 00:00:00\t1.5f\n",
        ),
        ("access-count - --column -1 --weight 1 --format fields --sep :", "2:a\n3:a", "a\t5\n"),
    ],
)
def test_each_job_from_standard_input_to_standard_output(arguments, input, output):
    done = cli(*arguments.split(), input=input)
    assert (done.stdout, done.stderr) == (output.replace("\r\n", "\n"), "")


def test_storage_options_reach_every_look_at_a_url(file, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", file("who\nann\n", "in/a.csv").parent)
    done = cli("access-count", "zip://a.csv", "--header", "--storage-option", f"fo={archive}")
    assert (done.stdout, done.stderr) == ("ann\t1\n", "")


@pytest.mark.parametrize(
    ("typed", "sep"),
    [
        (r"\t", "\t"),
        (r"\001", "\1"),
        (r"\x01", "\1"),
        ("\\", "\\"),
        (r"\\", "\\"),
        (r"\d", r"\d"),
        (r"|\037", "|\x1f"),
        ("¦", "¦"),
    ],
)
def test_a_separator_may_be_typed_as_an_escape(typed, sep):
    done = cli("access-count", "-", "--sep", typed, "--no-header", input=f"ann lee{sep}2\n")
    assert (done.stdout, done.stderr) == ("ann lee\t1\n", "")


@pytest.mark.parametrize(
    ("arguments", "input", "advice"),
    [
        ("date-count - --column 1", "01/02/2017", "--date-format '%d/%m/%Y'"),
        ("hottest-days -", "20200101;21,5", "--decimal"),
        ("access-count - --sep ,", "a,b", "--header or --no-header"),
        ("access-count - --no-header", "a b", "--format csv, --format fields or --sep"),
        ("hottest-days - --unit=", "20200101;21c", "if a unit follows it, pass --unit\n"),
        ("hottest-days -", "20200101;1\n20200102;it's sep= 1", '"it\'s sep= 1"'),
        ("hottest-days -", "hello world", "the 2nd column"),
        ("word-count -", "a\0b\0c\0d\0", "--encoding 'utf-16'"),
        ("date-count - --format lines", "a", "pass --format csv or"),
        ("access-count - --column who", "who,n\nann,1\nTotal,1\n", "--footer 1"),
        ("word-count - -o /", "", "--overwrite"),
        ("word-count - --top 1 --top=2", "", "--top takes one value"),
        ("word-count - -o a --output b", "", "-o takes one value"),
        ("hottest-days - -k1 --k 2", "", "-k takes one value"),
        ("word-count - - -o -", "", "only once"),
        ("word-count - --storage-option anon", "", "NAME=VALUE"),
        ("date-count - --format fields --no-header", "", "takes no --no-header"),
        ("date-count - --quote ' --no-quote", "", "cannot go together"),
        ("streaming -input a -output b -mapper cat -output c", "", "-output takes one value"),
        ("word-count - --memory x", "", "--memory"),
        ("date-count - --column 0", "", "count from 1"),
        ("dedupe missing\x1b", "", "missing\\x1b: no such file"),
        ("streaming -input a -output b -mapper cat -libjars x.jar", "", "-libjars"),
    ],
)
def test_an_error_is_one_line_that_names_the_flag(arguments, input, advice):
    done = cli(*arguments.split(), input=input)
    assert done.returncode and advice in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("name", ["format=csv", "a sep= b", "it's overwrite=True"])
def test_an_error_leaves_paths_as_they_are(name, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f" {name}/a.csv: no such" in cli("dedupe", f"{name}/a.csv").stderr
    file("01/02/2017", f"{name}/{name}.csv")
    said = cli("date-count", name, "--column", "1").stderr
    assert f" {name}/{name}.csv, line 1" in said and "--date-format '%d" in said
    assert f" {name} exists: pass --overwrite " in cli("dedupe", "-", "-o", name).stderr


def test_a_folder_for_each_value(tmp_path):
    flags = ["--partition-by", "word", "--output-format", "jsonl"]
    assert cli("word-count", "-", "-o", tmp_path / "out", *flags, input="a b a").returncode == 0
    assert (tmp_path / "out/word=a/part-r-00000.jsonl").read_text() == '{"count":2}\n'
    assert "--partition-by needs an output that is a folder" in cli("dedupe", "-", *flags).stderr
