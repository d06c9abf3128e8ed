"""Results that a job parses as it would a file."""

import json
from collections import Counter

import pytest

import fastmr as mr

F = mr.field
RECORDS = [{"id": n % 500, "user": {"name": f"é{n % 7} x"}} for n in range(2000)]


@pytest.fixture
def events(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return path


@pytest.mark.parametrize("options", [{}, {"workers": 3, "memory": "16KB", "split_size": 300}])
def test_whole_json_records_keep_their_fields(events, options):
    kept = mr.dedupe(events, key="id", keep_order=True, **options)
    names = Counter(record["user"]["name"] for record in RECORDS[:500])
    by_name = mr.Job(key=F("user.name"), reduce=mr.count())
    assert by_name.run(kept, **options).to_dict() == names
    assert by_name.run([kept, kept], **options).to_dict() == names + names
    pairs = mr.Job(select=[F("id").integer(), F("user_right.name")])
    assert list(pairs.run(mr.join(events, kept, "id"), **options)) == [
        (record["id"], RECORDS[record["id"]]["user"]["name"]) for record in RECORDS
    ]


def test_words_are_found_in_one_text_column(events):
    names = mr.Job(select=mr.when(F("id").integer() < 2, F("user.name"))).run(events)
    words = (w for record in RECORDS if record["id"] < 2 for w in record["user"]["name"].split())
    assert mr.word_count(names).to_dict() == Counter(words)


def test_several_columns_have_no_words(events):
    table = mr.Job(select=[F("id"), F("user.name")]).run(events)
    for source in (table, mr.join(table, table, "id")):
        with pytest.raises(mr.JobError, match="no text to find words in"):
            mr.word_count(source)
