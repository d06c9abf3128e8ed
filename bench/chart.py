"""Draw the wide race from a file that `python -m bench.race --json` saved."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from bench.tables import lead

AHEAD, BEHIND, INK = "#0b62c4", "#c4430b", "#24292f"
TICKS = (0.5, 1, 2, 4, 8)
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


def draw(results: dict) -> Figure:
    """A bar for each case, from the tie to fastmr's lead."""
    cases, cores = results["suites"]["wide"], results["machine"]["cores"]
    leads = {name: lead(case["contenders"]) for name, case in cases.items()}
    names = sorted(leads, key=leads.get)
    ratios = [leads[name] for name in names]
    figure = Figure(figsize=(7, 0.9 + 0.17 * len(names)), layout="constrained", facecolor="white")
    axes = figure.add_subplot(xscale="log", ymargin=0.01, xmargin=0.1)
    colours = [AHEAD if ratio > 1 else BEHIND for ratio in ratios]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], 0.72, left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3)
    axes.set_title(
        f"fastmr's lead over the fastest of DuckDB, Polars and ClickHouse\n"
        f"on {cores} cores: a geometric mean of {geometric_mean(ratios):.1f}×",
        loc="left",
        size=10,
    )
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set_xlim(min(ratios) / 1.4, max(ratios) * 1.3)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("output", type=Path, help="an .svg or .png file")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    if "wide" not in results["suites"]:
        parser.error(f"{args.results} has no results of the wide suite")
    with matplotlib.rc_context(STYLE):
        metadata = NO_METADATA if args.output.suffix == ".svg" else {"Software": None}
        draw(results).savefig(args.output, metadata=metadata)


if __name__ == "__main__":
    main()
