"""What a job imports, which is most of what a short process takes."""

from tests.support import run_script

ON_DEMAND = (
    "arrow",
    "execution.open_join",
    "formats.access_log",
    "formats.excel",
    "formats.tables",
    "formats.w3c_log",
    "functions.patterns",
    "hadoop",
    "output.excel",
    "output.parquet",
    "runners.dask",
    "storage.remote",
    "translate",
)
JOBS = """
import os, sys, fastmr as mr
os.chdir(sys.argv[1])
at_first = set(sys.modules)
mr.word_count("in.csv", "words.tsv")
mr.Job(key=mr.field("a"), reduce=mr.sum(mr.field("b").number())).run("in.csv", "sums.jsonl")
print(*at_first)
print(*set(sys.modules) - at_first)
"""


def test_plain_jobs_import_no_rare_feature_and_nothing_late(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\nx,1\n")
    output = run_script(JOBS, tmp_path)
    at_first, later = (
        {name.removeprefix("fastmr.") for name in line.split() if name.startswith("fastmr.")}
        for line in output.splitlines()
    )
    assert "job" in at_first
    assert not [name for name in at_first if name.startswith(ON_DEMAND)]
    assert not later
