"""Run the six built-in jobs on small samples, and print each call with its result."""

from contextlib import chdir
from pathlib import Path

import fastmr as mr

CALLS = [
    (mr.word_count, "notes", {"top": 5, "lower": True}),
    (mr.dedupe, "visits.txt", {}),
    (mr.date_count, "sales.csv", {"column": "sold"}),
    (mr.reformat_dates, "sales.csv", {"column": "sold"}),
    (mr.hottest_days, "temperatures.tsv", {"k": 2}),
    (mr.access_count, "visits.txt", {}),
]

if __name__ == "__main__":
    with chdir(Path(__file__).parent / "data"):
        for job, source, options in CALLS:
            arguments = [repr(source), *(f"{name}={value!r}" for name, value in options.items())]
            print(f">>> mr.{job.__name__}({', '.join(arguments)})")
            print(job(source, **options), end="\n\n")
