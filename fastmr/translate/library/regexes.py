"""Python's `re`. The matcher is imported by the first function that uses a pattern."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from fastmr.translate.library.dicts import Entries
from fastmr.translate.nodes import is_present
from fastmr.translate.operations import apply, for_each_case, rule
from fastmr.translate.pieces import Mapped
from fastmr.translate.sequences import mapped
from fastmr.translate.strings import EMPTY, is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import NONE, Const, Items, Value, choose, constant_in, items_of

if TYPE_CHECKING:
    from fastmr.translate.library.searches import Search

ZERO = Const(0)


@dataclass(frozen=True)
class Match(Value):
    regex: re.Pattern[str]
    groups: tuple[Value, ...]  # from the whole match on
    type = re.Match


def search_of(trace: Trace, pattern: Value, text: Value, *anchors: bool) -> Search:
    from fastmr.translate.library.searches import Search

    return Search(trace, constant_in(pattern, re.Pattern), text, *anchors)


def _first_match(anchors: tuple[bool, bool], trace: Trace, pattern: Value, string: Value) -> Value:
    search = search_of(trace, pattern, string, *anchors)
    whole, groups = search.first()
    return choose(is_present(whole), Match(search.regex, groups), NONE)


def _findall(trace: Trace, pattern: Value, string: Value) -> Value:
    search = search_of(trace, pattern, string)
    if search.regex.groups < 2:
        return search.each_of(search.regex.groups)
    return Mapped(search.each(), lambda groups: _filled(trace, groups, EMPTY))


def _filled(trace: Trace, groups: Value, default: Value) -> Items:
    """The groups after the whole match, with a default for those that took no part."""

    def filled(group: Value) -> Value:
        return default if group.type is type(None) else group

    return Items(tuple(for_each_case(trace, [g], filled) for g in (items_of(groups) or ())[1:]))


def _finditer(trace: Trace, pattern: Value, string: Value) -> Value:
    search = search_of(trace, pattern, string)

    def match(groups: Value) -> Value:
        return Match(search.regex, tuple(items_of(groups) or ()))

    return mapped(trace, search.each(), match, is_repeatable=True)


def _split(trace: Trace, pattern: Value, string: Value, maxsplit: Value = ZERO) -> Value | None:
    most = int(constant_in(maxsplit, int, re.RegexFlag))
    if not 0 <= most < 2**31:
        return None
    search = search_of(trace, pattern, string)
    if separator := search.literal():
        return apply(trace, str.split, string, Const(separator), Const(most or -1))
    return search.split(most)


def _sub(
    trace: Trace, pattern: Value, repl: Value, string: Value, count: Value = ZERO
) -> Value | None:
    template, most = constant_in(repl, str), int(constant_in(count, int, re.RegexFlag))
    if not (is_text(repl) and 0 <= most < 2**31):
        return None
    return search_of(trace, pattern, string).sub(template, most)


def _compiling(
    method: Callable[..., object],
    before_flags: int,
    trace: Trace,
    /,
    pattern: Value,
    *args: Value,
    **named: Value,
) -> Value | None:
    """One of the module's functions, whose flags follow so many of its method's arguments."""
    flags = [*args[before_flags:], *([named.pop("flags")] if "flags" in named else [])]
    if flags[1:] or {"pos", "endpos"} & named.keys():
        return None
    constant_in(pattern, str, re.Pattern)
    compiled = apply(trace, re.compile, pattern, *flags)
    return apply(trace, method, compiled, *args[:before_flags], **named)


for _name, _meaning, _count in (
    ("search", partial(_first_match, (False, False)), 1),
    ("match", partial(_first_match, (True, False)), 1),
    ("fullmatch", partial(_first_match, (True, True)), 1),
    ("findall", _findall, 1),
    ("finditer", _finditer, 1),
    ("split", _split, 2),
    ("sub", _sub, 3),
):
    rule(getattr(re.Pattern, _name))(_meaning)
    rule(getattr(re, _name))(partial(_compiling, getattr(re.Pattern, _name), _count))

rule(re.compile, re.escape)(lambda trace: None)  # of constants


@rule(operator.truth)
def _truth(trace: Trace, match: Value) -> Value | None:
    return Const(True) if isinstance(match, Match) else None


def _beside_none(answer: bool, trace: Trace, left: Value, right: Value) -> Value | None:
    return Const(answer) if {left.type, right.type} == {re.Match, type(None)} else None


rule(operator.eq)(partial(_beside_none, False))
rule(operator.ne)(partial(_beside_none, True))


@rule(operator.getitem, re.Match.group)
def _group(trace: Trace, match: Value, key: Value = ZERO, /, *others: Value) -> Value | None:
    if not isinstance(match, Match):
        return None
    if others:
        return Items(tuple(apply(trace, re.Match.group, match, each) for each in (key, *others)))
    number = match.regex.groupindex.get(name := constant_in(key, int, str), name)
    if number not in range(len(match.groups)):
        trace.throw(IndexError)
    return trace.refined(match.groups[number])


@rule(re.Match.groups)
def _groups(trace: Trace, match: Value, /, default: Value = NONE) -> Value | None:
    return _filled(trace, Items(match.groups), default) if isinstance(match, Match) else None


@rule(re.Match.groupdict)
def _groupdict(trace: Trace, match: Value, /, default: Value = NONE) -> Value | None:
    if not isinstance(match, Match):
        return None
    groups, numbers = _filled(trace, Items(match.groups), default).items, match.regex.groupindex
    return Entries({name: groups[number - 1] for name, number in numbers.items()})
