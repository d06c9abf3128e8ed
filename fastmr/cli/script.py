"""A job and its run as a Python script, for `--explain`."""

import ast
from collections.abc import Mapping

from fastmr.cli.terms import Term

IMPORTS = {
    "datetime": "import datetime",
    "sys": "import sys",
    "distributed": "import distributed",
    "mr": "import fastmr as mr",
}


def script(
    parts: Mapping[str, Term], source: Term, output: Term, options: Mapping[str, Term]
) -> str:
    """Text is spelled with escapes where a terminal would act on it."""
    every = [*parts.values(), source, output, *options.values()]
    nodes = (node for term in every for node in ast.walk(term.code))
    used = {"mr", *(node.id.partition(".")[0] for node in nodes if isinstance(node, ast.Name))}
    arguments = [ast.unparse(source.code), ast.unparse(output.code), *keywords(options)]
    lines = [line for module, line in IMPORTS.items() if module in used]
    lines += ["", "job = mr.Job(", *(f"    {part}," for part in keywords(parts)), ")"]
    return "\n".join([*lines, f"job.run({', '.join(arguments)})", ""])


def keywords(terms: Mapping[str, Term]) -> list[str]:
    return [f"{name}={ast.unparse(term.code)}" for name, term in terms.items()]
