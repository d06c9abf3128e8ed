"""Draw the `jobs` suite from a file that `python -m bench.race --json` saved."""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.tables import finished, lead

NAMES = {"clickhouse": "ClickHouse", "duckdb": "DuckDB", "polars": "Polars"}
OURS, THEIRS, INK = "#0b62c4", "#b4bcc6", "#24292f"
STYLE = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "fastmr",  # ids are random without it
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "ytick.labelcolor": INK,
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def draw_case(axes, name: str, contenders: dict[str, dict]) -> None:
    times = dict(sorted(finished(contenders).items(), key=lambda item: item[1]))
    colours = [OURS if who == "fastmr" else THEIRS for who in times]
    bars = axes.barh([NAMES.get(who, who) for who in times], times.values(), 0.72, color=colours)
    axes.bar_label(bars, fmt="%.2f s", padding=3)
    ahead = lead(contenders)
    axes.set_title(f"{name}: {ahead:.1f}×" if ahead else name, loc="left", size=10, weight="bold")
    axes.set(xticks=[], xlim=(0, 1.25 * max(times.values())))
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(results: dict) -> Figure:
    cases = results["suites"]["jobs"]
    rows, mb = (len(cases) + 1) // 2, next(iter(cases.values()))["mb"]
    figure = Figure(figsize=(8, 0.4 + 1.3 * rows), layout="constrained", facecolor="white")
    figure.suptitle(
        f"Seconds for {mb:,} MB on {results['machine']['cores']} cores, and fastmr's lead over"
        " the fastest peer. Each job has its own scale.",
        size=9,
    )
    for place, (name, case) in enumerate(cases.items(), 1):
        draw_case(figure.add_subplot(rows, 2, place), name, case["contenders"])
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("output", type=Path, help="an .svg or .png file")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    if "jobs" not in results["suites"]:
        parser.error(f"{args.results} has no results of the jobs suite")
    with matplotlib.rc_context(STYLE):
        metadata = NO_METADATA if args.output.suffix == ".svg" else {"Software": None}
        draw(results).savefig(args.output, metadata=metadata)


if __name__ == "__main__":
    main()
