"""Weigh each word of each file by how common it is there, and how rare in the others."""

from pathlib import Path

import fastmr as mr


def tf_idf(source):
    file, word, n = mr.field("file"), mr.field("word"), mr.field("count")
    counts = mr.Job(
        format=mr.words(".,;:!?"),
        key={"file": mr.filename(), "word": mr.record().lower()},
        reduce=mr.count(),
    ).run(source)
    lengths = mr.Job(key=file, reduce=mr.sum(n)).run(counts)
    spread = mr.Job(key=word, reduce=mr.count()).run(counts)
    weight = n / file.lookup(lengths) * (len(lengths) / word.lookup(spread)).log()
    return mr.Job(
        select={"file": file.split("/")[-1], "word": word, "weight": weight},
        order_by=mr.desc("weight"),
    ).run(counts)


if __name__ == "__main__":
    print(tf_idf(Path(__file__).parent / "data/notes"))
