"""Converts the text that an expression uses as a number or a time.

No table says what an operation takes. It is planned on stand-ins of each kind, until some fit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import TypeAlias, cast

import fastmr as mr
from fastmr.aggregates.api import aggregates_in
from fastmr.cli import terms
from fastmr.cli.inference import Inference
from fastmr.cli.terms import Term
from fastmr.core.types import Kind
from fastmr.expr.expr import listed
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.planner import make_plan
from fastmr.plan.stages import StoredResult

Operation: TypeAlias = Callable[..., Term]

CONVERSIONS: dict[Kind, Callable[..., mr.Expr]] = {
    Kind.INTEGER: mr.Expr.integer,
    Kind.NUMBER: mr.Expr.number,
    Kind.DATE: mr.Expr.date,
    Kind.TIME: mr.Expr.time,
}
STAND_INS = {
    Kind.TEXT: mr.field(0),
    Kind.BOOLEAN: mr.field(0).isdigit(),
    **{kind: convert(mr.field(0)) for kind, convert in CONVERSIONS.items()},
}
TEXT_FIRST = (Kind.TEXT, Kind.INTEGER, Kind.TIME)
MOST_CONVERTED = 3  # operands of one operation, whose kinds are tried in every combination
EXACT = 2**53  # the integers that a float holds
OF_DIFFERENCES = ("variance", "stddev", "corr")  # floats that depend on an integer's last digits


class Conversions:
    def __init__(self, inference: Inference) -> None:
        self._inference = inference

    def apply(
        self, operation: Operation, operands: Sequence[Term], is_ambiguous: bool = False
    ) -> Term:
        """The operation, on operands that are converted if it needs that.

        An ambiguous one, such as `<`, takes text too, but is rarely meant to.
        """
        texts = [place for place, term in enumerate(operands) if _is_text(term)][:MOST_CONVERTED]
        choices = self._choices(operands) if is_ambiguous else TEXT_FIRST
        for kinds in product(choices, repeat=len(texts)):
            wanted = dict(zip(texts, kinds))
            if (result := _result_kind(operation, operands, wanted)) is not None:
                return self._with_kinds(operation, operands, wanted, result)
        return operation(*operands)

    def ranked(self, term: Term) -> Term:
        """Text as the numbers or the times that it spells, if it does, so that 9 is below 10."""
        kind = self._spelling(term) if _is_text(term) else None
        is_integer = kind is Kind.NUMBER and self._are_integers([term])
        return _convert(term, Kind.INTEGER if is_integer else kind)

    def _are_integers(self, texts: Sequence[Term]) -> bool:
        """What is computed from aggregates has no values yet, and a fraction there is an error."""
        values = [value for value in map(_values, texts) if not aggregates_in(value)]
        return self._inference.are_integers(values)

    def _spelling(self, text: Term) -> Kind:
        """What is computed from aggregates has no first values, and stays text."""
        values = _values(text)
        return Kind.TEXT if aggregates_in(values) else self._inference.spelling(values)

    def _choices(self, operands: Sequence[Term]) -> Sequence[Kind]:
        """Beside a typed value or a constant, that decides. Among texts, their first values do."""
        if not all(map(_is_text, operands)):
            return TEXT_FIRST[::-1]
        kinds = {self._spelling(term) for term in operands}
        if kinds <= {Kind.DATE, Kind.TIME}:
            return (Kind.TIME, Kind.TEXT)
        return TEXT_FIRST if Kind.TEXT in kinds else (Kind.INTEGER, Kind.TEXT)

    def _with_kinds(
        self, operation: Operation, operands: Sequence[Term], kinds: dict[int, Kind], result: Kind
    ) -> Term:
        """Numbers were tried as integers. They are floats if it takes those, and had better."""
        numbers = [place for place, kind in kinds.items() if kind is Kind.INTEGER]
        floats = kinds | dict.fromkeys(numbers, Kind.NUMBER)
        if numbers and (found := _result_kind(operation, operands, floats)) is not None:
            texts = [operands[place] for place in numbers]
            needs_digits = _needs_digits(operation, operands, result)
            if not (needs_digits and self._are_integers(texts)):
                kinds, result = floats, found
        converted = (_convert(term, kinds.get(place)) for place, term in enumerate(operands))
        return operation(*converted)._replace(kind=result)


def _needs_digits(operation: Operation, operands: Sequence[Term], result: Kind) -> bool:
    """Whether floats could spoil its result, by rounding integers beyond 2**53."""
    if result is Kind.NUMBER:
        value = operation(*operands).value
        return isinstance(value, mr.Aggregate) and value.name in OF_DIFFERENCES
    variables = [term for term in operands if not term.is_constant]
    if result is not Kind.BOOLEAN or variables[1:]:
        return all(term.kind is not Kind.NUMBER for term in variables)
    constants = (value for term in operands if term.is_constant for value in listed(term.value))
    return any(isinstance(value, int) and abs(value) >= EXACT for value in constants)


def _values(text: Term) -> mr.Expr:
    """An aggregate of text, such as `first`, is spelled as its values are."""
    values = text.value.value if isinstance(text.value, mr.Aggregate) else None
    return values if isinstance(values, mr.Expr) else cast(mr.Expr, text.value)


def _is_text(term: Term) -> bool:
    """Whether it is text that may be converted. `.text()` says that it is not to be."""
    return term.kind is Kind.TEXT and not term.is_constant and term.value.op != "text"


def _convert(term: Term, kind: Kind | None) -> Term:
    if kind is None or kind is Kind.TEXT:
        return term
    return terms.method(CONVERSIONS[kind], term)._replace(kind=kind)


def _result_kind(
    operation: Operation, operands: Sequence[Term], kinds: Mapping[int, Kind]
) -> Kind | None:
    """What it gives if the operands in these places are of these kinds; None if it refuses them."""
    stand_ins = [_stand_in(term, kinds.get(n, term.kind)) for n, term in enumerate(operands)]
    try:
        value = operation(*stand_ins).value
        if not isinstance(value, mr.Expr):
            return None
        job = JobSpec(reduce=value) if aggregates_in(value) else JobSpec(select={"value": value})
        result = make_plan(job, mr.csv(), is_bytes=False).then
    except mr.JobError:
        return None
    assert isinstance(result, StoredResult)
    return list(result.schema.columns.values())[-1].kind


def _stand_in(term: Term, kind: Kind | None) -> Term:
    if term.is_constant or kind not in STAND_INS:
        return term
    return term._replace(value=STAND_INS[kind])
