"""A pattern as the kernels take it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fastmr.errors import JobError
from fastmr.functions.patterns import python_syntax
from fastmr.functions.patterns.alphabet import Alphabet, Judge
from fastmr.functions.patterns.nfa import Nfa
from fastmr.functions.patterns.python_syntax import PythonRegex
from fastmr.functions.patterns.syntax import Tree, literals, parse, reach


class Pattern:
    """Texts are UTF-8, unless `is_bytes`: then each byte is a character, in the pattern too.

    A string is in RE2's syntax, which RE2 checks.
    """

    def __init__(self, source: str | bytes | PythonRegex, is_bytes: bool) -> None:
        self.source, self.is_bytes = source, is_bytes
        self._codec = "latin-1" if is_bytes else "utf-8"
        if isinstance(source, PythonRegex):
            self.names = source.names()
            self._compile(source.tree())
            self.alphabet = Alphabet(self.nfa.atoms, python_syntax.judge_of)
        else:
            self._compile_re2(source)

    def _compile(self, tree: Tree) -> None:
        self.nfa, self.reach = Nfa(tree, self._codec), reach(tree)
        runs = [run.encode(self._codec) for run in literals(tree)]
        self.prefix, self.longest_literal = runs[0], max(runs, key=len)

    def _compile_re2(self, source: str | bytes) -> None:
        import re2  # only now, since most jobs have no pattern

        options = re2.Options()
        options.log_errors = False
        options.encoding = options.Encoding.LATIN1 if self.is_bytes else options.Encoding.UTF8
        try:
            source = source if self.is_bytes or isinstance(source, bytes) else _respelled(source)
            re2.compile(source.encode() if isinstance(source, str) else source, options)
            tree, self.names = parse(self._characters(source))
            self._compile(tree)
            self.alphabet = Alphabet(self.nfa.atoms, lambda sets: self._re2_judge(sets, options))
        except (re2.error, UnicodeError, RecursionError) as error:
            raise self._refusal(error.args[-1]) from None
        if any(atom.source.endswith(r")\C") for atom in self.nfa.atoms):
            raise self._refusal(r"\C would cut characters in two: write (?s:.)")

    def _re2_judge(self, classes: Sequence[str], options: Any) -> Judge:
        import re2

        some, every = re2.Set.SearchSet(options), re2.Set.FullMatchSet(options)
        for source in classes:
            some.Add(source.encode(self._codec))
            every.Add(f"{source}+".encode(self._codec))
        some.Compile()
        every.Compile()

        def judge(text: str) -> tuple[set[int], set[int]]:
            encoded = text.encode(self._codec, "ignore")
            return set(some.Match(encoded) or ()), set(every.Match(encoded) or ())

        return judge

    def parse_template(self, template: str | bytes) -> list[bytes | int]:
        """A replacement as texts and, between each two of them, the number of a group.

        Python expands it, for a match in which each group is its own number between surrogates.
        """
        marks = [f"\ud800{number}\ud800" for number in range(len(self.names) + 1)]
        groups = "".join(
            f"(?P<{name}>{mark})" if self._is_named(number) else f"({mark})"
            for number, (name, mark) in enumerate(zip(self.names, marks[1:]))
        )
        match = re.match(f"{marks[0]}(?={groups})", "".join(marks))
        assert match
        try:
            parts = match.expand(self._characters(template)).split("\ud800")
        except (re.error, IndexError, UnicodeError) as error:
            message = f"{template!r} cannot replace the matches of {self.source!r}: {error}"
            raise JobError(message) from None
        return [int(part) if i % 2 else part.encode(self._codec) for i, part in enumerate(parts)]

    def _is_named(self, index: int) -> bool:
        """Whether Python could refer to a group by its name."""
        name = self.names[index]
        return bool(name and name.isidentifier()) and self.names.index(name) == index

    def _characters(self, text: str | bytes) -> str:
        return (text.encode() if isinstance(text, str) else text).decode(self._codec)

    def _refusal(self, reason: str | bytes) -> JobError:
        reason = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        return JobError(f"{self.source!r} is not a regular expression in RE2's syntax: {reason}")


def _respelled(source: str) -> str:
    r"""Python's `\u4e2d` as RE2's `\x{4e2d}`. Other escapes, and quotations, stay as they are."""
    return re.sub(
        r"(?s)\\(?:(u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})|Q.*?(?:\\E|\Z)|.)",
        lambda escape: rf"\x{{{escape[1][1:]}}}" if escape[1] else escape[0],
        source,
    )


compiled = lru_cache(maxsize=64)(Pattern)  # a job's workers share each one
