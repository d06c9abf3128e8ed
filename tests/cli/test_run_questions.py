"""Seven ordinary questions, each one command, against plain Python.

Each is asked of made-up records, and of public ones. Where no public file has the format, the
public records are written in it.
"""

import csv
import gzip
import json
import math
import random
import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.cli.support import cli, rows, run

HIT = re.compile(r'(\S+) \S+ \S+ \[(.+?)\] "(\S+) (\S+) [^"]*" (\d+) (\S+) "[^"]*" "[^"]*"$')


@pytest.fixture(params=["made up", "public"])
def data(request, tmp_path, monkeypatch):
    """The folder of public data, or None."""
    monkeypatch.chdir(tmp_path)
    return request.getfixturevalue("public_data") if request.param == "public" else None


@pytest.fixture
def log(data, file):
    if data:
        return data / "access-log/access.log.gz"
    draw, start = random.Random(1), datetime(2024, 3, 4, 22)
    lines = (
        f"192.0.2.{draw.randrange(9)} - - [{start + timedelta(seconds=20 * n):%d/%b/%Y:%T} +0000] "
        f'"GET /{draw.randrange(12)} HTTP/1.1" {draw.choice([200, 200, 404, 500])} '
        f'{draw.randrange(5000)} "-" "curl"\n'
        for n in range(600)
    )
    return file(gzip.compress("".join(lines).encode()), "access.log.gz")


@pytest.fixture
def hits(log):
    """The host, time, method, path, status and size of each whole line."""
    with gzip.open(log, "rt") as lines:
        found = [match.groups() for line in lines if (match := HIT.match(line))]
    return [
        (host, datetime.strptime(at, "%d/%b/%Y:%H:%M:%S %z"), method, path, int(status), size)
        for host, at, method, path, status, size in found
    ]


def table(path, **options):
    with open(path, newline="", **options) as lines:
        return list(csv.DictReader(lines))


def ranked(counts, top):
    best = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:top]
    return [[*map(str, key), str(count)] for key, count in best]


@pytest.mark.filterwarnings("ignore::fastmr.SkippedRecordsWarning")
def test_the_top_failing_urls_by_hour(log, hits):
    failures = Counter(
        (at.replace(minute=0, second=0), path)
        for _, at, _, path, status, _ in hits
        if status >= 400
    )
    line = "--where 'status >= 400' --by 'time.hour()' --by path --top 20 --on-error skip"
    assert rows(line, log) == ranked(failures, 20)


def test_the_99th_percentile_of_request_time_by_path(hits, file):
    lines, times = [], defaultdict(list)
    for host, at, method, path, status, size in hits:
        times[path].append(seconds := int(size.replace("-", "0")) / 1000)
        request = f'"{method} {path} HTTP/1.1"'
        lines.append(f"{host} [{at:%d/%b/%Y:%T %z}] {request} {status} rt={seconds:.3f}\n")
    format = '$remote_addr [$time_local] "$request" $status rt=$request_time'
    line = "--by path --agg 'quantile(request_time, 0.99)' --log-format"
    found = {path: float(p99) for path, p99 in rows(line, format, file("".join(lines), "n.log"))}
    assert found == {path: np.quantile(seconds, 0.99) for path, seconds in times.items()}


def test_errors_for_each_five_minutes_of_a_syslog_file(hits, file):
    lines, errors = [], Counter()
    for _, at, _, _, status, _ in hits:
        level = "error" if status >= 400 else "info"
        lines.append(f"{at:%b} {at.day:2} {at:%T} web nginx[7]: {level} {status}\n")
        start = datetime(2024, at.month, at.day, at.hour, at.minute // 5 * 5)
        errors[str(start)] += level == "error"
    key = 'line[:15].time("%b %d %H:%M:%S", year=2024).floor(timedelta(minutes=5))'
    found = rows("""--where '"error" in line' --by""", key, file("".join(lines), "syslog"))
    assert found == [[start, str(count)] for start, count in sorted(errors.items()) if count]


def test_a_count_by_a_nested_json_field_from_a_compressed_pipe(hits, file):
    events = "".join(json.dumps({"actor": {"ip": h[0]}, "path": h[3]}) + "\n" for h in hits)
    with file(gzip.compress(events.encode()), "events").open("rb") as packed:
        done = cli("run", "-", "--format", "jsonl", "--by", "actor.ip", input=None, stdin=packed)
    counts = sorted(Counter(hit[0] for hit in hits).items())
    assert (done.stdout, done.stderr) == ("".join(f"{ip}\t{n}\n" for ip, n in counts), "")


def test_revenue_by_city_from_a_gbk_csv_into_a_workbook(data, file):
    openpyxl = pytest.importorskip("openpyxl")
    amounts = [(n * 7 % 100 / 4, n % 5) for n in range(300)]
    if data:
        days = table(data / "vega/seattle-weather.csv")
        amounts = [(float(day["temp_max"]), int(float(day["wind"]))) for day in days]
    sales = [(["北京", "上海", "广州"][n % 3], *amount) for n, amount in enumerate(amounts)]
    text = "城市,单价,数量\n" + "".join(f"{city},{price},{qty}\n" for city, price, qty in sales)
    line = "--encoding gbk --by 城市 --agg '收入=round(sum(单价 * 数量), 2)' -o out.xlsx"
    run(line, file(text.encode("gbk"), "sales.csv"))
    assert list(openpyxl.load_workbook("out.xlsx").active.values) == [("城市", "收入")] + [
        (city, round(math.fsum(price * qty for at, price, qty in sales if at == city), 2))
        for city in sorted({sale[0] for sale in sales})
    ]


@pytest.fixture
def clicks(data, file):
    if data:
        return data / "coursework/itemcf.csv"
    draw = random.Random(2).randrange
    lines = (
        f"i{draw(20)},u{draw(40)},click,2014/{draw(8, 12)}/{draw(1, 29)} {draw(24)}:03\n"
        for _ in range(300)
    )
    return file("item_id,user_id,action,vtime\n" + "".join(lines), "clicks.csv")


def test_the_latest_row_for_each_id(clicks):
    in_order = sorted(table(clicks), key=lambda c: datetime.strptime(c["vtime"], "%Y/%m/%d %H:%M"))
    latest = {click["user_id"]: click for click in in_order}
    cli("dedupe", clicks, "--key", "user_id", "--keep", "last", "--by", "vtime", "-o", "a.csv")
    run("--by user_id --agg 'last(line, by=vtime, keep_key=False)' -o b.csv", clicks)
    assert table("a.csv") == table("b.csv") == [latest[user] for user in sorted(latest)]


def test_a_join_of_two_csvs(data, file):
    if data:
        left, right = data / "vega/birdstrikes.csv", data / "vega/seattle-weather.csv"
    else:
        days = [f"2012-0{n % 9 + 1}-0{n % 7 + 1}" for n in range(63)]
        strikes = "".join(f"{day},s{n % 4}\n" for n, day in enumerate(days[::2] * 2))
        left = file("Flight Date,Origin State\n" + strikes, "strikes.csv")
        right = file("date,weather\n" + "".join(f"{d},w{d[-1]}\n" for d in days), "weather.csv")
    weather = defaultdict(list)
    for day in table(right):
        weather[day["date"][5:]].append(day["weather"])
    counts = Counter(
        (kind, strike["Origin State"])
        for strike in table(left)
        for kind in weather[strike["Flight Date"][5:]]
    )
    line = """--on 'field("Flight Date")[5:] == date[5:]' --by 'weather, field("Origin State")'"""
    assert rows(line, "--top", 30, left, "--join", right) == ranked(counts, 30)
