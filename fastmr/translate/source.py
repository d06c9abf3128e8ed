"""A function's syntax tree, if its source compiles to the very code that would run."""

from __future__ import annotations
import __future__

import ast
import linecache
import warnings
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import TypeAlias
from weakref import WeakKeyDictionary

from fastmr.translate.values import Unsupported

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

_DEFINITIONS = WeakKeyDictionary[CodeType, Definition]()


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    if code not in _DEFINITIONS:
        linecache.checkcache(code.co_filename)
        source = "".join(linecache.getlines(code.co_filename, function.__globals__))
        _DEFINITIONS[code] = _find(code, source)
    return _DEFINITIONS[code]


def _find(code: CodeType, source: str) -> Definition:
    if not source:
        raise Unsupported(f"the source of {code.co_name} is not available")
    with warnings.catch_warnings(action="ignore"):  # which were shown when it was first compiled
        try:
            module = ast.parse(source).body
        except (SyntaxError, ValueError):
            module = []
        imports = [node for node in module if isinstance(node, ast.Import | ast.ImportFrom)]
        for statement in module:
            if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
                # A method call's code depends on the imports that were compiled with it. A notebook
                # compiles each statement alone.
                contexts = ([*imports, statement], [statement], module)
                is_same = any(_compiles_to(code, context) for context in contexts)
                if is_same and (found := _innermost(code, statement)):
                    return found
    raise Unsupported(f"the source of {code.co_name} does not compile to the code that would run")


def _first_line(node: ast.stmt | ast.Lambda) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _compiles_to(code: CodeType, statements: Sequence[ast.stmt]) -> bool:
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        module = compile(ast.Module([*statements], []), "", "exec", flags, dont_inherit=True)
    except SyntaxError:
        return False
    return code in _nested(module)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _innermost(code: CodeType, statement: ast.stmt) -> Definition | None:
    """Of several lambdas on one line, a code's own is the last whose body holds all of it."""
    found = [
        node
        for node in ast.walk(statement)
        if isinstance(node, Definition)
        and (getattr(node, "name", "<lambda>"), _first_line(node))
        == (code.co_name, code.co_firstlineno)
    ]
    if len(found) > 1:
        found = [node for node in found if _holds(node, code)]
    return found[-1] if found else None


def _holds(definition: Definition, code: CodeType) -> bool:
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if end_column  # the others were added by the compiler
    ]
    body = definition.body if isinstance(definition, ast.Lambda) else definition
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return bool(spans) and all(first <= start and end <= last for start, end in spans)
