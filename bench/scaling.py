"""How fastmr's time changes with more workers and more input, and what it costs to start."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.cases import Case, enter
from bench.inputs import DEFAULT_FOLDER, Input
from bench.measure import ROOT, measure
from bench.suites import WORKLOADS
from bench.tables import markdown

STARTS = 21


def scaling_row(job: str, mb: int, data: Path, rounds: int) -> dict[str, str]:
    def with_workers(size: int, *counts: int):
        contenders = tuple(enter("fastmr", str(n), workers=n) for n in counts)
        return measure(Case(job, job, WORKLOADS[job], size, contenders), data, rounds).values()

    one, two, many = with_workers(mb, 1, 2, 64)  # `measure` exits unless their bytes are the same
    (tenth,) = with_workers(mb // 10, 2)
    return {
        "job": job,
        "1 worker": f"{one['seconds']:.3f} s",
        "2 workers": f"{two['seconds']:.3f} s",
        "speed-up": f"{one['seconds'] / two['seconds']:.2f}x",
        "serial": f"{serial_seconds(two) / one['seconds']:.1%}",
        f"{mb} MB / {mb // 10} MB": f"{two['seconds'] / tenth['seconds']:.1f}x",
        "64 workers": f"same bytes, {many['seconds']:.3f} s",
    }


def serial_seconds(two_workers: dict) -> float:
    # With S seconds of serial work and P of parallel work, wall = S + P / 2 and cpu = S + P, so
    # S = 2 wall - cpu: the time that a core stood idle. Unlike Amdahl's law on the speed-up, this
    # doesn't take cores that slow each other down, as by sharing a cache, for serial code.
    return max(0, 2 * two_workers["seconds"] - two_workers["cpu_seconds"])


def time_in_new_process(code: str) -> float:
    script = f"from time import perf_counter as now; start = now(); {code}; print(now() - start)"
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))


def start_up_row(data: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = f"{scratch}/in.txt", f"{scratch}/out.tsv"
        with Input("prose").make(1, data).open("rb") as file:
            Path(source).write_bytes(b"".join(file.readlines(1000)))
        job = f"import fastmr; fastmr.word_count({source!r}, {target!r}, overwrite=True)"
        pairs = [list(map(time_in_new_process, ("import numpy", job))) for _ in range(STARTS)]
    numpy_ms, fastmr_ms = (1000 * median(times) for times in zip(*pairs))
    return {
        "import numpy": f"{numpy_ms:.1f} ms",
        "import fastmr and count 1 KB": f"{fastmr_ms:.1f} ms",
        "difference": f"{fastmr_ms - numpy_ms:+.1f} ms",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    add = parser.add_argument
    add("--mb", type=int, default=1000, help="size of the larger input (default: 1000)")
    add("--rounds", type=int, default=3, help="laps for each figure (default: 3)")
    add("--data", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where inputs are kept")
    args = parser.parse_args()
    if args.mb < 10 or args.mb % 10 or args.rounds < 1:
        parser.error("--mb takes a multiple of 10, and --rounds a number from 1")
    print(markdown([start_up_row(args.data)]), flush=True)
    # OpenBLAS's threads spin for a while after numpy is imported, which would count as our CPU.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(markdown([scaling_row(job, args.mb, args.data, args.rounds) for job in WORKLOADS]))


if __name__ == "__main__":
    main()
