"""Variables that a loop of varying length carries from each item to the next.

The body runs with a placeholder in each. What it leaves there says whether the variable is a sum,
the best item so far, or something that goes with that item.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fastmr.core.types import BOOLEAN
from fastmr.expr.node import Node, walk
from fastmr.functions.encoding import constant_of, encode_key
from fastmr.translate.arithmetic import as_number, is_number
from fastmr.translate.loops import CARRIED, MARKER, Body, Fold, Loop, each, has_marker
from fastmr.translate.nodes import FALSE, TRUE, all_of, any_of, bind, negate, only_where, present
from fastmr.translate.operations import apply, rule, test
from fastmr.translate.pieces import Computed
from fastmr.translate.trace import Frame, Trace, Variables
from fastmr.translate.values import (
    UNBOUND,
    Const,
    Deferred,
    Items,
    OneOf,
    Scalar,
    Unknown,
    Unsupported,
    Value,
    cases_of,
    choose,
    is_scalar,
    items_of,
    node_of,
    one_of,
    refuse,
)

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Carried(Unknown):
    """What a variable holds when the body starts."""

    def __init__(self, initial: Value) -> None:
        super().__init__(CARRIED)
        self.initial = initial
        self.met = set[type]()  # the classes of what it is added to or compared with


class Added(Unknown):
    """A carried value plus a term."""

    def __init__(self, carried: Carried, term: Value, op: str) -> None:
        super().__init__(CARRIED)
        self.carried, self.term, self.op = carried, term, op
        carried.met.add(term.type)


class Appended(Unknown):
    """A carried list with one more item."""

    def __init__(self, carried: Carried, item: Value) -> None:
        super().__init__(CARRIED)
        self.carried, self.item = carried, item


def append_to(items: Value, item: Value) -> Value:
    """A list as it is after `append`."""
    if isinstance(items, Carried) and items.initial.type is list:
        return Appended(items, item)
    if items.type is not list or (known := items_of(items)) is None:
        refuse(".append() on such a", items)
    return Items((*known, item), list)


def iterate(
    trace: Trace, iterable: Value, frame: Frame, names: Collection[str], body: Body
) -> None:
    """Run a loop whose body may assign to `names`."""
    outer, seen = trace.block, set[Loop]()
    frame.captured.difference_update(names)

    def check_source() -> None:
        """The code that gives the items would see the variables as they were before the loop."""
        if seen and (read := frame.captured.intersection(names)):
            raise Unsupported(f"a loop's items depend on {min(read)}, which it assigns to")

    def step(item: Value) -> None:
        if (loop := trace.block) is outer:
            body(item)
            return
        assert isinstance(loop, Loop)
        before = frame.variables
        initial = {name: before.get(name, UNBOUND) for name in names}
        run = _Pass(trace, loop, all_of(trace.path), initial, {}, {})
        run.carried.update({name: _placeholder(value) for name, value in initial.items()})
        outermost = next(each for each in loop.nest() if each.outer is outer)
        outermost.on_exit.append(partial(_settle, run, frame))
        frame.variables = {**before, **run.carried}
        is_only_pass = loop is outermost and loop not in seen
        seen.add(loop)
        check_source()
        try:
            body(item)
        finally:
            frame.captured.difference_update(names)
        run.after.update(frame.variables if is_only_pass else {})
        frame.variables = before

    each(trace, iterable, step)
    check_source()


def _placeholder(initial: Value) -> Value:
    def unreadable() -> Value:
        raise Unsupported(CARRIED)

    is_plain = is_scalar(initial) or initial.type is type(None) or items_of(initial) == []
    return Carried(initial) if is_plain else Deferred(unreadable)


def reduce(
    trace: Trace, iterable: Value, step: Callable[..., Sequence[Value]], *initial: Value
) -> list[Value]:
    """As a loop of `variables = step(item, *variables)`."""
    names = [str(number) for number in range(len(initial))]
    frame = Frame(dict(zip(names, initial)))

    def body(item: Value) -> None:
        frame.variables = dict(zip(names, step(item, *(frame.variables[n] for n in names))))

    with trace.calling(frame):
        iterate(trace, iterable, frame, names, body)
    return [trace.refined(frame.variables[name]) for name in names]


@dataclass(frozen=True)
class _Pass:
    """What one run of a loop's body did to its variables."""

    trace: Trace
    loop: Loop
    guard: Node  # that an item meets if the body runs for it
    initial: Variables
    carried: dict[str, Value]  # the placeholders
    after: dict[str, Value]  # or nothing, if the loop lies in another or has had a pass before

    def changes(self, name: str) -> list[tuple[Node, Value]]:
        cases = cases_of(self.after.get(name, Unknown(CARRIED)))
        return [(condition, value) for condition, value in cases if value is not self.carried[name]]


def _settle(run: _Pass, frame: Frame) -> None:
    """A variable that is no accumulator matters only if it is read again."""
    for name, initial in run.initial.items():
        _check_class(run, name)
        frame.set(name, Deferred(partial(_final, run, name)) if run.changes(name) else initial)


def _check_class(run: _Pass, name: str) -> None:
    """Its operations suit its first value, and must not raise for a later one."""
    carried, changes = run.carried[name], [value for _, value in run.changes(name)]
    if isinstance(carried, Carried) and carried.met:
        new = [v for v in changes if not (isinstance(v, Added) and v.carried is carried)]
        if not _are_alike({*carried.met, *(value.type for value in new)}):
            raise Unsupported(CARRIED)


def _are_alike(classes: set[type]) -> bool:
    return (len(classes) == 1 and object not in classes) or classes <= {int, float, bool}


def _final(run: _Pass, name: str) -> Value:
    changes, carried = run.changes(name), run.carried[name]
    if all(isinstance(value, Added) and value.carried is carried for _, value in changes):
        return _total(run, run.initial[name], changes)
    if all(isinstance(value, Appended) and value.carried is carried for _, value in changes):
        return _listed(run, changes)
    if len(changes) > 1:
        raise Unsupported(CARRIED)
    [(condition, value)] = changes
    if has_marker([condition]):
        return _best(run, condition, value, run.initial[name])
    return _last(run, all_of([run.guard, condition]), value, run.initial[name])


def _listed(run: _Pass, changes: Sequence[tuple[Node, Any]]) -> Value:
    """Each use of the list is another pass of the loop."""
    trace = run.trace
    taken = all_of([run.guard, any_of(condition for condition, _ in changes)])
    item = one_of((condition, appended.item) for condition, appended in changes)

    def each_item(body: Body) -> None:
        run.loop.again(trace).run(
            trace, lambda: item, lambda _: trace.only_if(taken, lambda: body(trace.refined(item)))
        )

    return Computed(each_item)


def _total(run: _Pass, initial: Value, changes: Sequence[tuple[Node, Any]]) -> Value:
    trace, loop = run.trace, run.loop
    taken = all_of([run.guard, any_of(condition for condition, _ in changes)])
    term = one_of((condition, added.term) for condition, added in changes)
    if not is_scalar(term) or len({added.op for _, added in changes}) > 1:
        raise Unsupported(CARRIED)
    if term.type is str:
        joined = trace.result(loop.fold(Fold("join", only_where(taken, node_of(term)), "")))
        return apply(trace, operator.add, initial, joined)
    if float not in (term.type, initial.type):
        total = _integer_total(run, taken, term)
        if not (isinstance(initial, Const) and initial.value == 0):
            total = apply(trace, operator.add, initial, total)
        return total if initial.type is int else choose(loop.has(taken), total, initial)
    op = changes[0][1].op
    if op != "sum" and term.type is not float:
        raise Unsupported("sum() of integers from a float is not translated")
    if not isinstance(initial, Const) or repr(initial.value) == "-0.0":  # whose fold equals 0.0's
        raise Unsupported("a sum of floats is translated only from a constant other than -0.0")
    terms = only_where(taken, bind(as_number(term, is_float=True)))
    total_node = loop.fold(Fold(op, terms, float(initial.value)))
    return trace.branch(loop.has(taken), lambda: trace.result(total_node), lambda: initial)


def _integer_total(run: _Pass, taken: Node, term: Value) -> Value:
    trace, loop = run.trace, run.loop
    if isinstance(term, Const):
        count = trace.result(loop.count(taken))
        return count if term.value == 1 else apply(trace, operator.mul, count, term)
    if term.type is bool:
        return trace.result(loop.count(all_of([taken, node_of(term)])))
    return trace.result(loop.fold(Fold("sum", only_where(taken, node_of(term)))))


def _last(run: _Pass, taken: Node, value: Value, initial: Value) -> Value:
    """A variable that is simply assigned to, as a flag is."""
    return run.trace.branch(
        run.loop.has(taken),
        lambda: kept(
            run.trace, run.loop, value, partial(Fold, ">=", rank=only_where(taken, constant_of(0)))
        ),
        lambda: initial,
    )


def _best(run: _Pass, condition: Node, value: Value, initial: Value) -> Value:
    """A variable that is assigned to where an item beats the best so far."""
    trace, markers = run.trace, [node for node in walk([condition]) if node.op == MARKER]
    comparisons = [marker for marker in markers if marker.args]
    if len(comparisons) != 1:
        raise Unsupported(CARRIED)
    [beats] = comparisons
    best, op = beats.params
    name = next((name for name, carried in run.carried.items() if carried is best), None)
    ranked = run.changes(name) if name else []
    if [(where, _rank(new)) for where, new in ranked] != [(condition, beats.args[0])]:
        raise Unsupported(CARRIED)
    unset = _is_unset(best)
    won, lost = (_assuming(condition, {beats: c, unset: FALSE}) for c in (TRUE, FALSE))
    if won == FALSE:
        won, lost, op = lost, won, _NEGATED[op]
    is_unset = best.initial.type is type(None)
    firsts = {_assuming(condition, {beats: c, unset: TRUE}) for c in (TRUE, FALSE)}
    if lost != FALSE or (is_unset and firsts != {won}):
        raise Unsupported(CARRIED)
    taken = all_of([run.guard, won])
    fold = partial(Fold, op, rank=only_where(taken, beats.args[0]))

    def if_any() -> Value:
        rank = kept(run.trace, run.loop, ranked[0][1], fold)
        wins = TRUE if is_unset else test(trace, _ORDERS[op], rank, best.initial)
        return choose(wins, kept(run.trace, run.loop, value, fold), initial)

    return trace.branch(run.loop.has(taken), if_any, lambda: initial)


def kept(trace: Trace, loop: Loop, value: Value, fold: Callable[[Node], Fold]) -> Value:
    """The value of the item that a fold chooses, where there is one."""
    if isinstance(value, Items):
        return replace(value, items=tuple(kept(trace, loop, item, fold) for item in value.items))
    if isinstance(value, OneOf):
        of_item = partial(kept, trace, loop, fold=fold)
        return one_of((node_of(of_item(Scalar(c))), of_item(case)) for c, case in value.cases)
    return value if isinstance(value, Const) else Scalar(present(loop.fold(fold(node_of(value)))))


def _rank(value: Value) -> Node | None:
    """A node that is ordered as the value is."""
    items = value.items if isinstance(value, Items) and value.type is tuple else ()
    if items and all(map(is_scalar, items)):
        return encode_key([*map(node_of, items)])
    return value.node if isinstance(value, Scalar) else None


def _assuming(condition: Node, known: Mapping[Node, Node]) -> Node:
    if condition in known:
        return known[condition]
    if condition.op == "__invert__":
        return negate(_assuming(condition.args[0], known))
    if condition.op in ("&", "|"):
        return (all_of if condition.op == "&" else any_of)(
            _assuming(a, known) for a in condition.args
        )
    return condition


def _is_unset(carried: Carried) -> Node:
    return Node(MARKER, BOOLEAN, (), (carried, None))


def add_to(total: Value, term: Value, op: str = "sum") -> Value | None:
    if not (isinstance(total, Carried) and is_scalar(term)):
        return None
    are_numbers = is_number(total.initial) and is_number(term)
    return Added(total, term, op) if are_numbers or total.initial.type is term.type is str else None


@rule(operator.add)
def _add(trace: Trace, left: Value, right: Value) -> Value | None:
    if isinstance(left, Added):  # the terms are added first, which would round floats differently
        is_exact = (
            right.type in (int, str) and right.type is left.term.type is left.carried.initial.type
        )
        return (
            add_to(left.carried, apply(trace, operator.add, left.term, right)) if is_exact else None
        )
    return add_to(left, right) or (add_to(right, left) if is_number(left) else None)


@rule(operator.sub)
def _subtract(trace: Trace, left: Value, right: Value) -> Value | None:
    is_integer = isinstance(left, Carried) and right.type is left.initial.type is int
    return add_to(left, apply(trace, operator.neg, right)) if is_integer else None


def _compare(op: str, trace: Trace, left: Value, right: Value) -> Value | None:
    if isinstance(left, Carried):
        left, right, op = right, left, _MIRRORED[op]
    if not isinstance(right, Carried) or (rank := _rank(left)) is None:
        return None
    if right.initial.type is type(None) and negate(_is_unset(right)) not in trace.path:
        return None
    if not _are_alike({left.type, right.initial.type} - {type(None)}):
        return None
    right.met.add(left.type)
    return Scalar(Node(MARKER, BOOLEAN, (rank,), (right, op)))


for _op, _function in _ORDERS.items():
    rule(_function)(partial(_compare, _op))


@rule(operator.is_)
def _is_none(trace: Trace, left: Value, right: Value) -> Value | None:
    if not (isinstance(left, Carried) and right.type is type(None)):
        return None
    return Scalar(_is_unset(left)) if left.initial.type is type(None) else None
