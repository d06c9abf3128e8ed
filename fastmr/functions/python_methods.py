"""Functions that only translated Python uses. A kernel is imported by the first job that has it."""

from __future__ import annotations

from functools import partial
from importlib import import_module

from fastmr.core._batch import Column, Step
from fastmr.expr.node import Node
from fastmr.functions.registry import FUNCTIONS, ScalarFunction

_KERNELS = {
    "all_characters": ("_by_character", "AllCharacters"),
    "map_characters": ("_by_character", "MapCharacters"),
    "reverse_text": ("_by_character", "Reverse"),
    "title_ascii": ("_by_character", "TitleAscii"),
    "sort_ascii": ("_by_character", "SortAscii"),
    "code_point": ("_by_character", "CodePoint"),
    "fixed_point": ("_fixed_point", "FixedPoint"),
    "time_field": ("_time_fields", "TimeField"),
    "make_time": ("_time_fields", "MakeTime"),
    "from_epoch": ("_time_fields", "FromEpoch"),
    "local_offset": ("_time_fields", "LocalOffset"),
    "read_time": ("_time_fields", "ReadTime"),
}


def _make_step(module: str, kernel: str, node: Node, args: list[Column]) -> Step:
    cls: type[Step] = getattr(import_module(f"{__package__}.{module}"), kernel)
    return cls(args, node.type, *node.params)  # type: ignore[arg-type]


for _op, _place in _KERNELS.items():
    FUNCTIONS[_op] = ScalarFunction(partial(_make_step, *_place))
