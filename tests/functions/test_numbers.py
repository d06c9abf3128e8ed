"""Text to numbers and back, against Python's own."""

import io
import math
import operator
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import BAD, TEXT, convert

MISSING = ["", "NA", "N/A", "NaN", "null", "None", "-", "\\N", "nan", "NULL"]


def python_number(text):
    if text.strip() in MISSING:
        return None
    is_number = re.fullmatch(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", text)
    return float(text) if is_number and math.isfinite(float(text)) else BAD


numerals = st.one_of(
    st.text("0123456789.-+eE ,c", max_size=10),
    st.from_regex(r"-?[0-9]{0,9}\.?[0-9]{0,22}(e-?[0-9]{1,3})?", fullmatch=True),
    st.floats().map(repr),
    st.sampled_from(MISSING),
)


@given(st.lists(numerals, max_size=50))
@example(["14.66666667", "inf", "1_0", "-0", "9007199254740993", "1e999", "4.9e-324", "-.5", "5."])
def test_numbers_convert_as_float_does(texts):
    assert repr(convert(TEXT.number(), texts)) == repr(list(map(python_number, texts)))


@given(st.lists(numerals.filter(lambda text: "c" not in text and python_number(text) is not None)))
def test_a_unit_may_follow(texts):
    texts = [text.strip() for text in texts]
    expected = repr(list(map(python_number, texts)))
    assert repr(convert(TEXT.number("c"), [text + "C" for text in texts])) == expected


@given(st.lists(st.integers(-(2**64), 2**64).map(str) | st.text("0123456789-+ x", max_size=10)))
@example([str(n) for n in (2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**19, 99999999)])
def test_integers_convert_as_int_does(texts):
    def python_integer(text):
        if text.strip() in MISSING:
            return None
        fits = re.fullmatch(r" *[-+]?\d+ *", text) and -(2**63) <= int(text) < 2**63
        return int(text) if fits else BAD

    assert convert(TEXT.integer(), texts) == list(map(python_integer, texts))


def test_decimal_commas_and_grouped_digits():
    texts = ["21,5", "1.234,5", "1.234.567", "1.23", "-0,25"]
    expected = [21.5, 1234.5, 1234567, BAD, -0.25]
    assert convert(TEXT.number(decimal=",", thousands="."), texts) == expected
    assert convert(TEXT.integer(","), ["1,234", "1,5", "12.00", "1.5"]) == [1234, BAD, 12, BAD]


@pytest.mark.parametrize("text", ["1,234", "21,5"])
def test_an_ambiguous_comma_names_both_options(text):
    with pytest.raises(mr.RecordError, match=r"thousands=.*decimal="):
        mr.Job(format=mr.fields(), key=mr.field(0).number()).run(iter([text]))


DECIMALS = st.builds("{}e-{}".format, st.integers(-(10**17), 10**17), st.integers(0, 19)).map(float)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(1e-4, 1e16) | DECIMALS)
)
@example([0.1, 1 / 3, 2.0**-9, 1e15, 1e16, 0.001, 999999999999999.9, -0.0, 5e-324, 0.3 - 0.1])
def test_floats_print_as_repr_does(numbers):
    out = io.BytesIO()
    mr.Job(select=mr.record().number()).run(map(repr, numbers), out)
    assert out.getvalue().decode().split() == [repr(n).removesuffix(".0") for n in numbers]


def test_floats_print_as_repr_does_at_every_exponent():
    twos, tens = 2.0 ** np.arange(-1074, 1024), [float(f"1e{n}") for n in range(-323, 309)]
    anywhere = np.random.default_rng(1).integers(0, 0x7FF << 52, 20_000).view(float)
    edges = np.concatenate([twos, tens])
    numbers = np.concatenate([edges, np.nextafter(edges, 0), -edges, anywhere, [np.inf, -np.inf]])
    mr.Job().run({"x": numbers}, out := io.BytesIO())
    assert out.getvalue().decode().split() == [repr(n).removesuffix(".0") for n in numbers.tolist()]


@pytest.mark.parametrize("space", [" ", "\xa0", "\u202f"])
def test_any_space_groups_digits(space):
    texts = [f"\u3000-12{space}345{space}678\xa0", f"1{space}5", space]
    assert convert(TEXT.integer(thousands=" "), texts) == [-12_345_678, BAD, None]


def test_full_width_digits_convert():
    texts = ["１２", "-３.５e１", "4０"]
    assert convert(TEXT.number(), texts) == list(map(float, texts))
    assert convert(TEXT.integer(), ["９０", "９x"]) == [90, BAD]
    assert str(*convert(TEXT.date(), ["２０２１-０３-０４"])) == "2021-03-04"


@pytest.mark.parametrize(
    ("conversion", "text", "hint"),
    [
        (mr.record().integer(), "0.250", "fraction"),
        (mr.record().integer(thousands=","), "0,250", "fraction"),
        (mr.record().number(decimal=","), "0.250", "decimal='.'"),
        (mr.record().number(thousands=","), "-0,250", "decimal=','"),
    ],
)
def test_a_mark_after_a_lone_zero_is_the_point(conversion, text, hint):
    with pytest.raises(mr.RecordError, match=hint) as caught:
        mr.Job(select=conversion).run(iter([text]))
    assert "thousands" not in str(caught.value)


integers = st.sampled_from([0, 1, -1, -(2**63), 2**63 - 1]) | st.integers(-(2**63), 2**63 - 1)
floats = st.sampled_from([0.0, -0.0, 0.1, 1.0, -3.0]) | st.floats(-1e308, 1e308)


@pytest.mark.parametrize("divide", [operator.floordiv, operator.mod])
@pytest.mark.parametrize(("values", "kind"), [(integers, "integer"), (floats, "number")])
@given(data=st.data())
def test_floor_division_and_remainder_are_pythons(divide, values, kind, data):
    def expected(a, b):
        value = divide(a, b) if b else None
        return BAD if repr(value) in ("inf", "-inf", str(2**63)) else value

    pairs = data.draw(st.lists(st.tuples(values, values), min_size=1, max_size=30))
    left, right = (getattr(mr.field(n), kind)() for n in (1, 2))
    found = convert(divide(left, right), [f"{a}|{b}" for a, b in pairs])
    assert list(map(repr, found)) == [repr(expected(*pair)) for pair in pairs]
