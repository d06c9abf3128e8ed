"""One line as `csv.reader` cuts it."""

from __future__ import annotations

from fastmr.functions._csv_line import OneLine, Unquote
from fastmr.functions.registry import FUNCTIONS, ScalarFunction

FUNCTIONS["one_line"] = ScalarFunction(lambda node, args: OneLine(args[0], node.type, *node.params))
FUNCTIONS["unquote"] = ScalarFunction(lambda node, args: Unquote(args[0], node.type, *node.params))
