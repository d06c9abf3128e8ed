"""GNU sort in a pipeline. Counting in awk's hash table would be faster, but knows no budget."""

import os
import subprocess

from bench.task import Task

COUNT = """$SORT | uniq -c | awk '{print $2 "\\t" $1}'"""
PIPELINES = {
    "word_count": f"""tr ' ' '\\n' < "$1" | {COUNT}""",
    "dedupe": '$SORT -u "$1"',
    "access_count": f"""cut -d ' ' -f 1 "$1" | {COUNT} | $SORT -s -k 2,2nr""",
    "cat_sort_cat": 'cat "$1" | $SORT | cat',
}


def run(task: Task) -> None:
    sort = f"sort -S {task.memory.removesuffix('B')} --parallel={task.cores}"
    command = ["bash", "-o", "pipefail", "-c", PIPELINES[task.job], "bash", task.source]
    with open(task.target, "wb") as out:
        subprocess.run(
            command, stdout=out, env={**os.environ, "LC_ALL": "C", "SORT": sort}, check=True
        )
