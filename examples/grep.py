"""Keep the lines that match a regular expression, in input order."""

from pathlib import Path

import fastmr as mr


def grep(source, pattern):
    return mr.Job(
        where=mr.record().matches(pattern),
        select={"file": mr.filename().split("/")[-1], "line": mr.record()},
    ).run(source)


if __name__ == "__main__":
    print(grep(Path(__file__).parent / "data/notes", r"\b(rain|wind)\b"))
