"""Every recipe and the demo, checked against plain Python."""

import csv
import json
import re
import runpy
import subprocess
import sys
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import combinations, pairwise
from math import log
from pathlib import Path
from statistics import mean, median, stdev

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
DATA = EXAMPLES / "data"
NOTES = sorted((DATA / "notes").iterdir())
RECIPES = sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "demo")


def load(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def run(name, *arguments):
    return list(load(name)[name](*arguments))


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def split(path, sep=None):
    return [line.split(sep) for line in lines(path)]


def csv_rows(path):
    return list(csv.reader(lines(path)))[1:]


def words(path):
    return re.findall(r"\w+", path.read_text(encoding="utf-8").lower())


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted(groups.items())


def ranked(items):
    return sorted(Counter(items).items(), key=lambda pair: (-pair[1], pair[0]))


def requests():
    """The host, time, path and status of each line of the sample log."""
    return [
        (row[0], datetime.strptime(row[3] + row[4], "[%d/%b/%Y:%H:%M:%S%z]"), row[6], int(row[8]))
        for row in split(DATA / "access.log")
    ]


def plain_common_friends(path):
    friends = {person: set(listed.split(",")) for person, listed in split(path, ":")}
    pairs = combinations(sorted(friends), 2)
    return [(a, b, sorted(shared)) for a, b in pairs if (shared := friends[a] & friends[b])]


def plain_join(orders, products):
    names = {row[0]: row[1] for row in split(products, "\t")}
    return [
        (order, datetime.strptime(day, "%Y%m%d").date(), names.get(product), int(amount))
        for order, day, product, amount in split(orders, "\t")
    ]


def test_phone_traffic():
    path = DATA / "phone_traffic.tsv"
    phones = grouped((row[1], (int(row[4]), int(row[5]))) for row in split(path, "\t"))
    sums = [(phone, *map(sum, zip(*rows)), sum(map(sum, rows))) for phone, rows in phones]
    assert run("phone_traffic", path) == sorted(sums, key=lambda row: -row[3])


def test_average_score():
    path = DATA / "scores.csv"
    students = grouped((name, float(score)) for name, _, score in csv_rows(path) if score)
    assert run("average_score", path) == [(name, mean(scores)) for name, scores in students]


def test_dearest_item():
    path = DATA / "order_items.csv"
    orders = grouped((order, (item, float(price))) for order, item, price in csv_rows(path))
    dearest = [(order, *max(items, key=lambda item: item[1])) for order, items in orders]
    assert run("dearest_item", path) == dearest


def test_secondary_sort():
    path = DATA / "pairs.txt"
    pairs = [(name, int(number)) for name, number in split(path)]
    assert run("secondary_sort", path) == sorted(pairs, key=lambda pair: (pair[0], -pair[1]))


def test_inverted_index():
    counts = Counter((word, path.name) for path in NOTES for word in words(path))
    assert run("inverted_index", DATA / "notes") == sorted((*key, n) for key, n in counts.items())


def test_common_friends():
    path = DATA / "friends.txt"
    assert run("common_friends", path) == plain_common_friends(path)


def test_common_friends_on_coursework(public_data):
    path = public_data / "coursework/friendsdata.txt"
    assert run("common_friends", path) == plain_common_friends(path)


def test_join_orders():
    paths = DATA / "orders.tsv", DATA / "products.tsv"
    assert run("join_orders", *paths) == plain_join(*paths)


def test_join_orders_on_coursework(public_data):
    paths = public_data / "coursework/order.txt", public_data / "coursework/product.txt"
    assert run("join_orders", *paths) == plain_join(*paths)


def test_max_temperature():
    path = DATA / "readings.txt"
    valid = [line for line in lines(path) if line[14:19] != "+9999" and line[19] in "01"]
    years = grouped((int(line[6:10]), int(line[14:19]) / 10) for line in valid)
    assert run("max_temperature", path) == [(year, max(values)) for year, values in years]


def test_grep():
    pattern = r"\b[Rr]ain\b"
    found = [(p.name, line) for p in NOTES for line in lines(p) if re.search(pattern, line)]
    assert run("grep", DATA / "notes", pattern) == found


def test_most_used_word():
    stop_words = load("most_used_word")["STOP_WORDS"]
    kept = (word for path in NOTES for word in words(path) if word not in stop_words)
    assert run("most_used_word", DATA / "notes") == ranked(kept)[:1]


def test_bigrams():
    pairs = (pair for p in NOTES for line in lines(p) for pair in pairwise(line.lower().split()))
    assert run("bigrams", DATA / "notes") == ranked(map(" ".join, pairs))


def test_chinese_characters():
    path = DATA / "chinese.txt"
    expected = ranked(filter(str.isalpha, path.read_text(encoding="utf-8")))
    assert run("chinese_characters", path) == expected


def test_grandparents():
    pairs = csv_rows(DATA / "parents.csv")
    expected = [(child, old) for child, parent in pairs for same, old in pairs if same == parent]
    assert run("grandparents", DATA / "parents.csv") == expected


def test_matrix_product():
    path, matrix = DATA / "matrix.csv", np.zeros((3, 3))
    for row, column, value in csv_rows(path):
        matrix[int(row), int(column)] = float(value)
    expected = [(*place, value) for place, value in np.ndenumerate(matrix @ matrix) if value]
    assert run("matrix_product", path, path) == expected


def test_tf_idf():
    files = {path.name: words(path) for path in NOTES}
    weights = [
        (name, word, n / len(found) * log(len(files) / sum(word in f for f in files.values())))
        for name, found in files.items()
        for word, n in sorted(Counter(found).items())
    ]
    assert run("tf_idf", DATA / "notes") == sorted(weights, key=lambda row: -row[2])


def test_page_rank():
    links = {page: listed.split(",") for page, listed in split(DATA / "friends.txt", ":")}
    ranks = dict.fromkeys(links, 1)
    for _ in range(3):
        shares = grouped(
            (to, ranks[page] / len(links[page])) for page in links for to in links[page]
        )
        ranks = {page: 0.15 + 0.85 * sum(values) for page, values in shares}
    assert dict(run("page_rank", DATA / "friends.txt", 3)) == pytest.approx(ranks)


def test_score_spread():
    path = DATA / "scores.csv"
    subjects = grouped((subject, float(score)) for _, subject, score in csv_rows(path) if score)
    assert run("score_spread", path) == [
        (name, median(v), round(stdev(v), 2) if len(v) > 1 else None, max(v) - min(v))
        for name, v in subjects
    ]


def test_chinese_words():
    jieba, path = pytest.importorskip("jieba"), DATA / "chinese.txt"
    cut = (word for line in lines(path) for word in jieba.cut(line) if len(word) > 1)
    assert run("chinese_words", path) == ranked(cut)


def test_daily_visitors():
    days = grouped((time.date(), host) for host, time, _, _ in requests())
    expected = [(day, len(hosts), len(set(hosts))) for day, hosts in days]
    assert run("daily_visitors", DATA / "access.log") == expected


def test_top_error_urls():
    urls = (path.partition("?")[0] for _, _, path, status in requests() if status >= 400)
    assert run("top_error_urls", DATA / "access.log") == ranked(urls)


def test_sessions():
    counts, latest, start = Counter(), {}, None
    for host, time, _, _ in sorted(requests()):
        if host not in latest or time - latest[host] > timedelta(minutes=15):
            start = time
        counts[host, start] += 1
        latest[host] = time
    assert run("sessions", DATA / "access.log") == [(*key, n) for key, n in counts.items()]


def test_count_by_json_field():
    path = DATA / "events.jsonl"
    countries = (json.loads(line)["user"].get("country", "") for line in lines(path))
    expected = [(country or None, count) for country, count in ranked(countries)]
    assert run("count_by_json_field", path, "user.country") == expected


def test_one_billion_rows():
    path = DATA / "measurements.txt"
    stations = grouped((name, float(value)) for name, value in split(path, ";"))
    expected = [(name, min(v), pytest.approx(mean(v)), max(v)) for name, v in stations]
    assert run("one_billion_rows", path) == expected


def test_one_billion_rows_gives_the_published_answers(public_data):
    recipe, answers = load("one_billion_rows"), sorted(public_data.glob("1brc/*.out"))
    assert len(answers) == 12
    for answer in answers:
        result = recipe["one_billion_rows"](answer.with_suffix(".txt"))
        assert [recipe["as_answer"](result)] == lines(answer), answer.name


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_prints_from_any_folder(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert re.search(r"\([1-9]\d* rows?\b|^\{.+\}$", capsys.readouterr().out)


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_is_listed_and_checked(name):
    assert f"[{name}]({name}.py)" in (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert f"test_{name}" in globals()


def plain_hottest_days():
    readings = sorted(split(DATA / "temperatures.tsv", "\t"), key=lambda r: (-int(r[1][:-1]), r))
    days = [rows[0] for _, rows in grouped((row[0][:10], row) for row in readings)]
    months = grouped((row[0][:7], row) for row in sorted(days, key=readings.index))
    return [row for _, rows in months for row in rows[:2]]


def test_demo_needs_no_extras(tmp_path):
    extras = ["pyarrow", "pandas", "polars", "dask", "distributed", "fsspec", "jieba"]
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({extras})); "
        f"runpy.run_path({str(EXAMPLES / 'demo.py')!r}, run_name='__main__')"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    tables = {}
    for block in printed.strip().split("\n\n"):
        call, _header, _rule, *rows, _summary = block.splitlines()
        tables[re.match(r">>> mr\.(\w+)\(", call)[1]] = [row.split() for row in rows]

    sales = [line.rsplit(",", 1) for line in lines(DATA / "sales.csv")[1:]]
    sales = [(rest, datetime.strptime(sold, "%Y%m%d").date()) for rest, sold in sales]
    expected = {
        "word_count": ranked(w.lower() for path in NOTES for row in split(path) for w in row)[:5],
        "dedupe": [(line,) for line in sorted(set(lines(DATA / "visits.txt")))],
        "date_count": sorted(Counter(day for _, day in sales).items()),
        "reformat_dates": [(f"{rest},{day}",) for rest, day in sales],
        "hottest_days": plain_hottest_days(),
        "access_count": ranked(row[0] for row in split(DATA / "visits.txt")),
    }
    assert tables == {
        job: [" ".join(map(str, row)).split() for row in rows] for job, rows in expected.items()
    }
