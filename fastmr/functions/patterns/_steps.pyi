from collections.abc import Sequence
from enum import IntEnum
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import Problem
from fastmr.core.types import Type
from fastmr.expr.node import Node
from fastmr.functions.patterns.pattern import Pattern

class Mark(IntEnum):
    NO_GROUP = 0xFE
    BETWEEN_GROUPS = 0xFF

@disjoint_base
class PatternStep(Step):
    def __init__(self, text: Column, types: Sequence[Type], pattern: Pattern) -> None: ...

@final
class Matches(PatternStep):
    def __init__(self, text: Column, type: Type, pattern: Pattern) -> None: ...

@final
class Extract(PatternStep):
    def __init__(
        self,
        text: Column,
        types: Sequence[Type],
        pattern: Pattern,
        numbers: Sequence[int],
        problem: Problem | None = None,
    ) -> None: ...

@disjoint_base
class Rewrite(PatternStep):
    def __init__(
        self, text: Column, type: Type, pattern: Pattern, problem: Node, keeps_others: bool
    ) -> None: ...

@final
class FindAll(Rewrite):
    def __init__(
        self, text: Column, type: Type, pattern: Pattern, problem: Node, numbers: Sequence[int]
    ) -> None: ...

@final
class Substitute(Rewrite):
    def __init__(
        self,
        text: Column,
        type: Type,
        pattern: Pattern,
        problem: Node,
        template: Sequence[bytes | int],
        most: int,
    ) -> None: ...
