"""`fastmr run`: its expressions, their conversions and their mistakes."""

import datetime
import inspect
import re
import shlex
from pathlib import Path

import click
import pytest

import fastmr as mr
from fastmr.cli import commands
from fastmr.cli.expressions import FUNCTIONS, METHODS
from tests.cli.support import rows, run

FILES = {
    "s.csv": """id,city,unit price,qty,sold,zip,µs
9007199254740993,Oslo,2.5,9,2024/3/4 9:07,01234,1
2,Rome,10,10,2024/3/10 10:01,00120,2
3,Oslo,,2,2024/11/1 0:00,01234,3
""",
    "c.csv": "name,people\nOslo,9\nRome,10\nBern,4\n",
    "e.jsonl": """{"a": {"b": "x"}, "n": 9, "items": [{"q": 1}, {"q": 2}]}
{"a": {"b": "y"}, "n": 10, "items": [{"q": 4}]}
{"a": null, "n": 2, "items": []}
""",
    "w.log": """::1 - - [04/Mar/2024:09:00:00 +0100] "GET /a/7 HTTP/1.1" 200 9007199254740993
::2 - - [04/Mar/2024:10:20:00 +0100] "GET /b/12 HTTP/1.1" 500 2
""",
    "n.csv": "9,1\n10,2.5\n",
    "v.csv": "v,kind,value\n1.1,n,9\n1.10,n,10\n9,s,a\n10,s,b\n",
    "empty.log": "",
    "d.csv": "day\n4 March 2024\n1 April 2024\n",
    "t.txt": "a 9\nb 10\nc 9\n",
}
ANSWERS = [
    ("s.csv --by city", "Oslo 2|Rome 1"),
    ("s.csv --by 2 --top 1", "Oslo 2"),
    ("n.csv --agg 'max(field(1)), sum(field(2))'", "10 3.5"),
    ("v.csv --by v --order-by -v", "10 1|9 1|1.1 1|1.10 1"),
    ("v.csv --by value --order-by 'str(value)'", "10 1|9 1|a 1|b 1"),
    ("s.csv --agg 'first(id).strip() + 1'", "9007199254740994"),
    ("v.csv --where 'kind == \"n\"' --agg 'max(value)'", "10"),
    ("s.csv --by qty --order-by -qty", "10 1|9 1|2 1"),
    ("s.csv --by zip --order-by zip", "00120 1|01234 2"),
    ("s.csv --by city --agg 'last(qty)' --top 1", "Rome 10"),
    ("s.csv --by city --agg 'sum(qty),sum(µs)' --order-by 'sum(µs)'", "Rome 10 2|Oslo 11 4"),
    ("s.csv --by city --agg 'top(1, by=qty)'", "Oslo 9|Rome 10"),
    (
        "s.csv --by 'sold.month()' --agg 'n=count(qty > 2)' --order-by n",
        "2024-11-01 0|2024-03-01 2",
    ),
    ("s.csv --agg 'sum(id), max(id)'", "9007199254740998 9007199254740993"),
    ("s.csv --agg 'max(qty), max(str(qty)), max(city), max(sold).day()'", "10 9 Rome 2024-11-01"),
    ("s.csv --agg 'round(sum(field(\"unit price\") * qty) / count(), 2)'", "40.83"),
    ("s.csv --where 'id == 9007199254740992' --select id", ""),
    ("s.csv --where 'id in (9007199254740992, 2)' --select id", "2"),
    ("s.csv --where '2 < qty <= 9 or not city != \"Rome\"' --select qty", "9|10"),
    (
        "s.csv --where 'qty > 2' --where '\"s\" not in city' --select 'field(-3).day()'",
        "2024-03-10",
    ),
    ("s.csv --where 'sold >= \"2024-03-05\"' --select 1", "2|3"),
    ("s.csv --where 'sold + timedelta(days=1) < date(2024, 3, 6)' --select city", "Oslo"),
    ("s.csv --where 'float(field(3)) is None' --select id", "3"),
    ("s.csv --where 'qty > µs' --select 'qty + µs, city + zip'", "10 Oslo01234|12 Rome00120"),
    ("s.csv --select 'qty if qty > 5 else -1, len(city) ** 2 % 7' --top 1", "9 2"),
    ("s.csv --select 'city[:µs], 2 ** 3, -qty' --order-by -sold", "Osl 8 -2|Ro 8 -10|O 8 -9"),
    ("s.csv --select 'city.lookup({\"Oslo\": 1}).fill_missing(0)'", "1|0|1"),
    ("c.csv --order-by -people --top 2", "name,people|Rome,10|Oslo,9"),
    ("c.csv --top 1", "name,people|Oslo,9"),
    ("c.csv --select 'line.with_field(2, people * 2)' --top 1", "name,people|Oslo,18"),
    ("c.csv c.csv --agg 'count()'", "6"),
    ("s.csv --join c.csv --on city=name --agg 'sum(id * people)'", "81064793292668984"),
    ("c.csv --join s.csv --on '1 == city' --header --how anti", "name,people|Bern,4"),
    ("e.jsonl --where 'a.b is not None' --by a.b --agg 'max(n)'", "x 9|y 10"),
    ("e.jsonl --agg 'sum(items.explode().q)'", "7"),
    ("e.jsonl --where 'items[0].q > 1' --select 'n / 4'", "2.5"),
    ("w.log --agg 'sum(size + 1), max(time) - min(time)'", "9007199254740997 4800"),
    ("w.log --where 'status >= 500' --by 'time.hour()'", "2024-03-04 10:00:00+01:00 1"),
    ("w.log --agg 'max(path.split(\"/\")[2])'", "12"),
    ("empty.log --where 'status >= 500' --by 'time.hour()'", ""),
    ("d.csv --agg 'max(day)'", "2024-04-01"),
    ("t.txt --format fields --by 2 --agg 'collect(field(1))' --order-by 2", '9 ["a","c"]|10 ["b"]'),
    (r"""t.txt --agg 'sum(line.extract("\d+"))'""", "28"),
    (r"t.txt --regex '(?P<n>\d+)' --where 'n > 9'", "b 10"),
]


@pytest.fixture(autouse=True)
def files(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        file(text, name)


@pytest.mark.parametrize(("line", "answer"), ANSWERS)
def test_a_command_and_its_explanation_give_the_answer(line, answer, capsysbinary):
    printed = run(line)
    assert "|".join(printed.replace("\t", " ").splitlines()) == answer
    exec(run(line, "--explain"), {})
    assert capsysbinary.readouterr().out == printed.encode()


def test_an_explanation_has_the_run_and_runs_nothing():
    line = "s.csv --by city --agg 'sum(qty)' --top 1 --sep , -o out.csv --workers 2 --explain"
    assert run(line).splitlines() == [
        "import fastmr as mr",
        "",
        "job = mr.Job(",
        "    format=mr.csv(sep=','),",
        "    key={'city': mr.field('city')},",
        "    reduce={'sum': mr.sum(mr.field('qty').integer())},",
        "    order_by=mr.desc('sum'),",
        "    limit=1,",
        ")",
        "job.run('s.csv', 'out.csv', workers=2)",
    ]
    assert not Path("out.csv").exists()


def test_columns_are_named():
    line = "s.csv --by sold.year() --by 'qty > 1' --agg 'min(qty),min(id),count()' --agg n=max(id)"
    header = run(line, "--output-format", "csv").splitlines()[0]
    assert header == "sold,qty > 1,min(qty),min(id),count,n"


@pytest.mark.parametrize("extension", ["parquet", "xlsx"])
def test_typed_columns_keep_their_types(extension):
    days = [datetime.date(2024, 3, day) for day in (4, 10)]
    columns = {"day": days, "n": [9, 10], "text": ["9", "10"], "ok": [True, False]}
    mr.Job().run(pytest.importorskip("pyarrow").table(columns), name := f"in.{extension}")
    assert rows(f"{name} --agg 'max(day), sum(n * text), max(text)'") == [
        ["2024-03-10", "181", "10"]
    ]
    assert rows(f"{name} --where ok --select 'day.month()'") == [["2024-03-01"]]


@pytest.mark.parametrize("options", ["--workers 1", "--workers 3 --split-size 50 --memory 16KB"])
def test_a_look_at_a_stream_uses_none_of_it_up(options):
    text = "k,n\n" + "".join(f"k{n % 2},{n}\n" for n in range(1000))
    found = rows(f"- --format csv --by k --agg 'sum(n), max(n)' {options}", input=text)
    assert found == [["k0", "249500", "998"], ["k1", "250000", "999"]]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("s.csv --where 'qty >'", "--where 'qty >', at its end: invalid syntax"),
        ("s.csv --where 'qty = 1'", "at '= 1': invalid syntax; compare with =="),
        ("s.csv --by 'unit price'", 'field("its name")'),
        (
            "s.csv --agg 'sum(qtty * 2)'",
            "at qtty: s.csv: there is no column 'qtty'; the columns are 'id'",
        ),
        ("w.log --by 'pth'", "--by pth: there is no column 'pth'; the columns are 'host'"),
        ("s.csv --join c.csv --on city=name --by x", "'people'"),
        ("e.jsonl --by 'a.c + 1'", "at a.c: no record has the field 'a.c'; the keys seen are"),
        ("s.csv --join c.csv --on city=nme", "--on city=nme, at nme: c.csv: there is no column"),
        ("s.csv --join c.csv --on cty=name", "--on cty=name, at cty: s.csv: there is no column"),
        ("s.csv --agg 'sum(qty) + id'", "--agg 'sum(qty) + id': field('id') has a value for each"),
        ("s.csv --agg 'count(), sum()'", "at 'sum()': sum() needs an expression"),
        ("w.log --agg 'sum(time)'", "--agg 'sum(time)': "),
        ("s.csv --agg 'count(*)'", "count() counts the records"),
        ("s.csv --where 'qty > 1 && qty < 3'", "joined by and, or and not"),
        ("e.jsonl --where 'n > 1 and not n'", "at n: it is text, and no condition"),
        ("c.csv n.csv --agg 'count()'", "say so with --header or --no-header"),
        ("t.txt --by a", "--format csv"),
        ("s.csv --agg 'avg(qty)'", "at avg: there is no such function; there are abs, asc"),
        ("s.csv --by 'lower(city)'", "write x.lower()"),
        ("s.csv --by 'city.title()'", "at city.title: there is no method title(); there are chars"),
        ("s.csv --by 'city.lower(1)'", "takes 1 positional argument"),
        ("s.csv --by 'field(0)'", "at 0: columns count from 1"),
        ("s.csv --agg 'quantile(qty, 99)'", "q= takes a number from 0 to 1"),
        ("s.csv --by 'qty.time(\"%q\")'", "has %q"),
        ("w.log --select 'len(status.lower())'", "at 'status.lower()': "),
        ("s.csv --where city", "it is text, and no condition"),
        ("s.csv --where 'count() > 1'", "belongs in --agg"),
        ("s.csv --agg qty", "no aggregate"),
        ("s.csv --by city --order-by qty", "--order-by qty: it is no column of --by or --agg; the"),
        ("s.csv --by city --order-by 'sum(qty)'", "no column of --by or --agg"),
        ("s.csv --select x=id --select x=qty", "two columns are called 'x'"),
        ("s.csv --select x=id,qty", "repeat --select"),
        ("s.csv --select id --by city", "--select cannot go with --by"),
        ("s.csv --join c.csv", "--join and --on go together"),
        ("- --join - --on id", "only once"),
        ("s.csv --top -1", "--top takes a count"),
        ("s.csv --where 'id is 2'", "only None"),
        ("s.csv --select '2 ** 10 ** 18' --header", "no integer of 64 bits"),
        (f"s.csv --select {'-' * 5000}1", "--select"),
    ],
)
def test_a_mistake_is_one_line_that_shows_its_place(line, said):
    with pytest.raises(click.ClickException) as raised:
        run(line)
    assert said in raised.value.message and "\n" not in raised.value.message


def test_a_hint_is_a_keyword_where_it_is_a_methods(file):
    file("at;n\n01/02/2017;1,5\n", "eu.csv")
    with pytest.raises(click.ClickException, match=re.escape(".time(format='%d/%m/%Y')")):
        run("eu.csv --by 'at.day()'")
    with pytest.raises(click.ClickException, match=re.escape("pass .number(decimal=)")):
        run("eu.csv --agg 'sum(n)'")


@pytest.mark.parametrize(
    "expression",
    [
        "open('made', 'w')",
        "__import__('os').mkdir('made')",
        "city.__class__('made')",
        "city._apply('lower')",
        "(lambda: 1)()",
        "[c for c in city]",
        "f'{city}'",
        "Job()",
    ],
)
def test_nothing_else_can_be_called(expression):
    with pytest.raises(click.UsageError, match=r"there is no|cannot have"):
        run("s.csv --select", expression)
    assert not Path("made").exists()


def test_it_has_every_method_and_aggregate():
    aggregates = {n for n in mr.__all__ if inspect.getmodule(getattr(mr, n)) is mr.aggregates.api}
    assert aggregates - {"Aggregate"} <= FUNCTIONS.keys()
    assert METHODS.keys() == {n for n in dir(mr.Expr) if n[0] != "_"} - set(mr.Expr.__slots__)


def test_the_examples_of_the_help_parse():
    examples = re.findall(r"fastmr run (.*)", commands.commands["run"].epilog)
    assert examples
    for example in examples:
        path, *flags = shlex.split(example.partition(" < ")[0])
        for name in ("access.log", "sales.csv", "app.log", "orders.csv", "customers.csv"):
            Path(name).touch()
        assert "mr.Job(" in run(path, *flags, "--explain")
