"""Commands as one would type them. Their time is the whole process's, start-up included."""

import os
import subprocess
import sys

from bench.task import Task
from bench.wide.questions import QUESTIONS

# What the installed `fastmr` script does, by this interpreter and so from this clone.
FASTMR = f"'{sys.executable}' -c 'from _fastmr_start import main; main()' run \"$1\""
PRINT_COUNTS = 'END { for (key in n) print key "\\t" n[key] }'
TOP = "sort -k 2,2nr -k 1,1 | sed -n 1,20p"
MILLER = "mlr --otsv --headerless-tsv-output"


def miller_top(key: str) -> str:
    return f'count -g {key} then sort -nr count -f {key} then head -n 20 "$1"'


def duckdb(query: str, is_json: bool = False) -> str:
    options = "FORMAT json" if is_json else "FORMAT csv, SEP '\t', HEADER false"
    sql = f"COPY ({query}) TO '/dev/stdout' ({options})"
    return f'duckdb -c "{sql}"'


COMMANDS = {
    "failing_paths": {
        "fastmr": f"{FASTMR} --where 'status >= 400' --by path --top 20",
        "awk": f"""awk '$9 >= 400 {{ n[$7]++ }} {PRINT_COUNTS}' "$1" | {TOP}""",
        "mlr": f"{MILLER} --inidx --ifs ' ' filter '$9 >= 400' then {miller_top('7')}",
        "duckdb": duckdb("""
            SELECT split_part(column5, ' ', 2) AS path, count(*) AS n
            FROM read_csv('$1', sep=' ', header=false)
            WHERE column6 >= 400 GROUP BY path ORDER BY n DESC, path LIMIT 20"""),
    },
    "revenue": {
        "fastmr": f"{FASTMR} --by city --agg 'round(sum(price * quantity), 2)'",
        # Some names hold a comma, so fields count from the end.
        "awk": """awk -F , 'NR > 1 { sum[$(NF - 5)] += $(NF - 4) * $(NF - 3) }
            END { for (city in sum) printf "%s\\t%.2f\\n", city, sum[city] }' "$1" | sort""",
        "mlr": f"""{MILLER} --icsv put '$total = $price * $quantity' \\
            then stats1 -a sum -f total -g city \\
            then put '$total_sum = fmtnum($total_sum, "%.2f")' then sort -f city "$1" """,
        "duckdb": duckdb("""
            SELECT city, round(sum(price * quantity), 2) FROM read_csv('$1')
            GROUP BY city ORDER BY city"""),
    },
    "top_actors": {
        "fastmr": f"{FASTMR} --format jsonl --by actor.login --top 20",
        "awk": f"""awk -F '"' '{{ n[$14]++ }} {PRINT_COUNTS}' "$1" | {TOP}""",
        "mlr": f"{MILLER} --ijsonl put '$login = $actor.login' then {miller_top('login')}",
        "duckdb": duckdb("""
            SELECT actor.login AS login, count(*) AS n
            FROM read_ndjson('$1', columns={actor: 'STRUCT(login VARCHAR)'})
            GROUP BY login ORDER BY n DESC, login LIMIT 20"""),
    },
}
COMMANDS |= {
    name: {
        "fastmr": f"{FASTMR} {flags}" + " --output-format jsonl" * output.endswith(".jsonl"),
        "duckdb": duckdb(sql.replace("$in", "read_csv('$1')"), output.endswith(".jsonl")),
    }
    for name, (flags, sql, output) in QUESTIONS.items()
}


def run(task: Task) -> None:
    command = ["bash", "-o", "pipefail", "-c", COMMANDS[task.job][task.program], "-", task.source]
    with open(task.target, "wb") as out:
        subprocess.run(command, stdout=out, env={**os.environ, "LC_ALL": "C"}, check=True)
