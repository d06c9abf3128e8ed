"""List the files that hold each word, with how often it occurs in each."""

from pathlib import Path

import fastmr as mr


def inverted_index(source):
    return mr.Job(
        format=mr.words(".,;:!?"),
        key={"word": mr.record().lower(), "file": mr.filename().split("/")[-1]},
        reduce=mr.count(),
    ).run(source)


if __name__ == "__main__":
    print(inverted_index(Path(__file__).parent / "data/notes"))
