"""Where a name's value is found."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from fastmr.translate.trace import Frame
from fastmr.translate.values import UNBOUND, Const, Unsupported, Value

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Scope(NamedTuple):
    """A call's or a comprehension's own variables, within the scope that it was defined in."""

    frame: Frame
    names: Collection[str]
    outer: Scope | None
    function: Any  # the real one that this code lies in

    def find(self, name: str, is_captured: bool = False) -> Value:
        if name.startswith("__") and not name.endswith("__"):
            raise Unsupported(f"a class may have renamed {name}")
        if name in self.names:
            self.frame.shared.add(name)
            self.frame.captured.update([name] * is_captured)
            return self.frame.variables.get(name, UNBOUND)
        return self.outer.find(name, True) if self.outer else _free(self.function, name)

    def all_names(self) -> set[str]:
        return {*self.names, *(self.outer.all_names() if self.outer else ())}

    def frozen(self) -> Scope:
        """A copy that later assignments do not reach."""
        frame = Frame(self.frame.variables)
        frame.shared = self.frame.shared
        return self._replace(frame=frame, outer=self.outer and self.outer.frozen())


def _free(function: Any, name: str) -> Value:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    try:
        if name in cells:
            return Const(cells[name].cell_contents)
        return Const(
            (function.__globals__ if name in function.__globals__ else function.__builtins__)[name]
        )
    except (KeyError, ValueError):
        raise Unsupported(f"{name} is not defined") from None


def own_nodes(code: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All of some code, but for the insides of the functions and comprehensions in it."""
    for node in code:
        yield node
        if not isinstance(node, (ast.FunctionDef, ast.Lambda, *_COMPREHENSIONS)):
            yield from own_nodes(ast.iter_child_nodes(node))


def appended_in(code: Iterable[ast.AST]) -> set[str]:
    methods = [node for node in own_nodes(code) if isinstance(node, ast.Attribute)]
    return {m.value.id for m in methods if m.attr == "append" and isinstance(m.value, ast.Name)}


def assigned_in(code: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(assignments_in(code)))


def assignments_in(code: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in own_nodes(code):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            names.append(node.name)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Global | ast.Nonlocal | ast.Match | ast.AsyncFunctionDef):
            raise Unsupported(f"{ast.unparse(node).splitlines()[0]!r:.60} is not translated")
        elif isinstance(node, _COMPREHENSIONS) and _has_assignment(node):
            raise Unsupported(":= in a comprehension is not translated")
    return names


def _has_assignment(node: ast.AST) -> bool:
    return any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
