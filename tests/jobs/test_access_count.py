"""How access_count reads logs whose format it is not told."""

import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

VISITS = [("192.0.2.1", "/a", 5), ("2001:db8::7", "/a", 70), ("192.0.2.1", "/b", 1)]
BY_CLIENT = [("192.0.2.1", 2), ("2001:db8::7", 1)]
BY_SIZE = [("2001:db8::7", 70), ("192.0.2.1", 6)]


def log(prefix="", forwarded=""):
    line = '{}{}{} - - [04/Mar/2024:09:00:00 +0000] "GET {} HTTP/1.1" 200 {} "-" "a b"\n'
    return "".join(line.format(prefix, host, forwarded, *rest) for host, *rest in VISITS)


def w3c_log(sep=" ", fields="date c-ip cs-uri-stem sc-bytes"):
    rows = [sep.join(["2024-03-04", *map(str, visit)]) + "\r\n" for visit in VISITS]
    directives = f"#Version: 1.0\r\n#Fields: {fields}\r\n"
    return "".join([directives, rows[0], directives, *rows[1:]])


logs = st.builds(
    log,
    st.sampled_from(
        ["", "example.org:443 ", "Mar  4 09:00:00 web nginx[7]: ", "web-1  | ", "\0" * 9]
    ),
    st.sampled_from(["", ", 10.0.0.1"]),
)


@given(setups, logs)
def test_an_access_log_ranks_its_clients_and_names_its_columns(setup, text):
    def count(**options):
        return list(setup.run(mr.access_count, text.encode(), **options))

    assert count() == BY_CLIENT
    assert count(weight="size") == BY_SIZE
    assert count(column="path") == [("/a", 2), ("/b", 1)]


def test_a_log_is_known_through_compression_encoding_and_a_long_hole(file):
    text = log("example.org ")
    for source, options in [
        (file(gzip.compress(text.encode()), "a.log.gz"), {}),
        (file(text.encode("utf-16"), "b.log"), {"encoding": "utf-16"}),
        (file("\0" * 3_000_000 + text, "c.log"), {}),
        ([file(text * (n == 11), f"d/{n}.log") for n in range(10, 30)], {}),
        (iter(text.splitlines()), {}),
    ]:
        assert list(mr.access_count(source, **options)) == BY_CLIENT


def test_a_line_that_is_cut_after_its_client_is_still_a_visit(file):
    assert list(mr.access_count(file(log()[:-20]))) == BY_CLIENT


@pytest.mark.parametrize(
    "text",
    ["starting nginx\n" + log(), '{"log":"' + log().split("\n")[0].replace('"', '\\"') + '"}'],
)
def test_what_is_no_visit_in_a_log_is_a_bad_record(text, file):
    with pytest.raises(mr.RecordError, match="line 1"):
        mr.access_count(file(text))


def test_numbers_count_the_words_of_a_logs_line(file):
    assert list(mr.access_count(file(log()), weight=9)) == BY_SIZE
    source = file(log("example.org "))
    assert list(mr.access_count(source, column=0)) == [("example.org", 3)]
    assert list(mr.access_count(source, column=1, weight=10)) == BY_SIZE
    for columns in [{"weight": 10}, {"column": 1, "weight": "size"}]:
        with pytest.raises(mr.JobError, match="column= and weight= both"):
            mr.access_count(source, **columns)


@given(setups, st.sampled_from([" ", "\t"]))
def test_a_w3c_log(setup, sep):
    def count(**options):
        return list(setup.run(mr.access_count, w3c_log(sep).encode(), **options))

    assert count() == count(column=1) == BY_CLIENT
    assert count(weight="SC-Bytes") == count(weight=3) == BY_SIZE
    with pytest.raises(mr.JobError, match="fields are date c-ip"):
        count(column="host")


@given(setups, st.sampled_from([" ", "\t"]), st.sampled_from(["raise", "skip"]))
def test_w3c_names_must_hold_to_the_end(setup, sep, on_error):
    same = w3c_log(sep) * 20 + "\ufeff" + w3c_log(sep, "Date  c-ip cs-uri-stem sc-bytes ")
    assert list(setup.run(mr.access_count, same.encode())) == [(c, 21 * n) for c, n in BY_CLIENT]
    changed = same + w3c_log(sep, "date s-ip c-ip sc-bytes")
    with pytest.raises(mr.RecordError, match="fields change here") as error:
        setup.run(mr.access_count, changed.encode(), on_error=on_error)
    assert error.value.line == 21 * 7 + 2


@pytest.mark.parametrize("other", [w3c_log(fields="date s-ip c-ip x"), '1 "a b" c 4\n'])
def test_w3c_names_must_fit_every_file(other, file):
    with pytest.raises(mr.JobError, match=r"b\.log are not those"):
        mr.access_count([file(w3c_log(), "a.log"), file(other, "b.log")])


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("ann lee\t/a\n\nann lee \t/b c\nann\t\n", {"ann lee": 2, "ann": 1}),
        ("ann lee\t/a\nann\t\t/b\n", {"ann": 2}),
        ("\tann /a\n\tann /b\n", {"ann": 2}),
        ("ann /a\t\nann /b\t\n", {"ann": 2}),
        ("ann 1,5\nann 2,5\n", {"ann": 2}),
        ("#ann /a\nbo /b\n", {"#ann": 1, "bo": 1}),
        ('ann [09:00:00] "GET /" 200\n', {"ann": 1}),
    ],
)
def test_other_text_is_split_at_even_tabs_or_else_at_blanks(text, counts, file):
    assert mr.access_count(file(text)).to_dict() == counts


@pytest.mark.parametrize("text", ['Visits\nann,/a\nann,"/b, c"\n', "ann lee;/a;1\nbo;/b c;2\n"])
def test_a_table_under_another_name_is_not_split_at_blanks_unasked(text, file):
    with pytest.raises(mr.JobError, match=r"format=csv\(\) or format=fields\(\)"):
        mr.access_count(file(text))


@pytest.mark.parametrize("split_size", [1000, None])
def test_first_lines_use_up_nothing(split_size):
    lines = [f"{n} {'x' * 997}" for n in range(10, 3010)]
    inputs = mr.inputs(io.BytesIO("\n\n".join(lines).encode()))
    assert mr.first_lines(inputs[0], split_size=split_size) == lines[:16]
    assert [line for (line,) in mr.Job().run(inputs) if line] == lines


def test_the_public_access_log(public_data):
    result = mr.access_count(public_data / "access-log/access.log.gz")
    assert (len(result), [count for _, count in result][:3]) == (1753, [482, 364, 357])
