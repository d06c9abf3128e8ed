"""Results as Markdown."""

from statistics import geometric_mean


def markdown(rows: list[dict[str, str]]) -> str:
    """A table with a column for every key that any row has."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] + ["---:"] * (len(names) - 1)]
    lines += [[row.get(name, "") for name in names] for row in rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def suite_tables(suite: str, cases: dict[str, dict]) -> str:
    times = markdown([time_row(name, case) for name, case in cases.items()])
    peaks = markdown([peak_row(name, case) for name, case in cases.items()])
    return (
        f"## {suite}\n\nMedian time, and in brackets as a multiple of fastmr's:\n\n{times}\n"
        f"{overall(cases)}Peak memory:\n\n{peaks}"
    )


def overall(cases: dict[str, dict]) -> str:
    leads = [ahead for case in cases.values() if (ahead := lead(case["contenders"]))]
    if len(leads) < 2:
        return ""
    wins, mean = sum(ahead > 1 for ahead in leads), geometric_mean(leads)
    return f"Ahead in {wins} of {len(leads)}, with a geometric mean of {mean:.2f}x.\n\n"


def lead(contenders: dict[str, dict]) -> float | None:
    """How many times faster fastmr is than the fastest peer that finished."""
    times = finished(contenders)
    peers = [seconds for name, seconds in times.items() if not name.startswith("fastmr")]
    return min(peers) / times["fastmr"] if peers and "fastmr" in times else None


def finished(contenders: dict[str, dict]) -> dict[str, float]:
    return {name: run["seconds"] for name, run in contenders.items() if "seconds" in run}


def time_row(case_name: str, case: dict) -> dict[str, str]:
    row = {"case": case_name, "input": f"{case['mb']} MB"}
    times = finished(case["contenders"])
    ours, ratios = times.get("fastmr"), {}
    for name, run in case["contenders"].items():
        row[name] = f"{times[name]:.3f} s" if name in times else run.get("failure", "skipped")
        if ours and name in times and name.startswith("fastmr-"):
            ratios[f"fastmr / {name}"] = f"{ours / times[name]:.2f}x"
        elif ours and name in times and name != "fastmr":
            row[name] += f" ({times[name] / ours:.1f}x)"
    if ahead := lead(case["contenders"]):
        ratios["lead"] = f"**{ahead:.2f}x**"
    return row | ratios


def peak_row(case_name: str, case: dict) -> dict[str, str]:
    runs = case["contenders"].items()
    peaks = {name: f"{run['peak_mb']:.0f} MB" for name, run in runs if "peak_mb" in run}
    return {"case": case_name} | peaks
