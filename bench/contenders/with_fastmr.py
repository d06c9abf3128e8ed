"""fastmr, with default options unless the case sets one."""

import fastmr as mr
from bench.contenders.mapper import extremes, readings, total, word_pairs
from bench.task import Task
from fastmr import streaming

CLUSTER_IMPORTS = ("fastmr",)


def station_range(source, output, **options):
    celsius = mr.field(1).number()
    return mr.Job(
        format=mr.csv(sep=";", header=False),
        key=mr.field(0),
        reduce={"low": mr.min(celsius), "high": mr.max(celsius), "n": mr.count()},
    ).run(source, output, **options)


def error_report(source, output, **options):
    size = mr.field("size")
    return mr.Job(
        format=mr.access_log(),
        where=mr.field("status") >= 400,
        key={"day": mr.field("time").day(), "path": mr.field("path")},
        reduce={"hits": mr.count(), "bytes": mr.sum(size), "largest": mr.max(size)},
    ).run(source, output, **options)


def mapped_word_count(source, output, **options):
    return mr.Job(map=word_pairs, reduce=total).run(source, output, **options)


def mapped_station_range(source, output, **options):
    columns = ["station", "low", "high", "n"]
    return mr.Job(map=readings, reduce=extremes, columns=columns).run(source, output, **options)


def cat_sort_cat(source, output, **options):
    streaming(source, output, mapper="cat", reducer="cat", **options)


def by(*key, reduce):
    def grouped(source, output, **options):
        return mr.Job(format=mr.csv(), key=key, reduce=reduce).run(source, output, **options)

    return grouped


ID1, ID2, ID3 = map(mr.field, ["id1", "id2", "id3"])
ID4, ID5, ID6, V1, V2 = (mr.field(name).integer() for name in ["id4", "id5", "id6", "v1", "v2"])
V3 = mr.field("v3").number()
OWN_JOBS = {
    **{f.__name__: f for f in (station_range, error_report, cat_sort_cat)},
    **{f.__name__: f for f in (mapped_word_count, mapped_station_range)},
    "q1": by(ID1, reduce=mr.sum(V1)),
    "q2": by(ID1, ID2, reduce=mr.sum(V1)),
    "q3": by(ID3, reduce={"v1": mr.sum(V1), "v3": mr.mean(V3)}),
    "q4": by(ID4, reduce={"v1": mr.mean(V1), "v2": mr.mean(V2), "v3": mr.mean(V3)}),
    "q5": by(ID6, reduce={"v1": mr.sum(V1), "v2": mr.sum(V2), "v3": mr.sum(V3)}),
    "q6": by(ID4, ID5, reduce={"median": mr.median(V3), "sd": mr.stddev(V3)}),
    "q7": by(ID3, reduce=mr.max(V1) - mr.min(V2)),
    "q8": by(ID6, reduce=mr.top(2, by=V3)),
    "q9": by(ID2, ID4, reduce=mr.corr(V1, V2) ** 2),
    "q10": by(ID1, ID2, ID3, ID4, ID5, ID6, reduce={"v3": mr.sum(V3), "n": mr.count()}),
}


def run(task: Task, client=None):
    job = OWN_JOBS.get(task.job) or getattr(mr.jobs, task.job)
    options = {"memory": task.memory, "workers": task.workers, "client": client}
    options["translate"] = task.translate
    given = {name: value for name, value in options.items() if value is not None}
    return job(task.source, task.target, **given)
