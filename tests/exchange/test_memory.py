"""The budget: spilling gives the same rows, and the process stays small."""

import random

import pytest

import fastmr as mr
from fastmr.core import system
from tests import reference
from tests.support import PEAK, on_linux, run_script


@pytest.fixture(scope="module")
def content():
    numbers = random.Random(2)
    keys = (f"https://example.com/{numbers.randrange(60_000)}" for _ in range(100_000))
    return "".join(
        f"{key if n % 3 else 'hot'} {n % 50_000}\n" for n, key in enumerate(keys)
    ).encode()


@pytest.mark.parametrize("memory", ["100KB", "8MB"])
def test_spilling_gives_the_same_rows(content, memory, file, tmp_path):
    source, options = file(content), {"memory": memory, "temp_dir": tmp_path, "workers": 3}
    ranking = mr.access_count(source, **options)
    assert ranking.counters["spills"] and list(ranking) == reference.access_count(content)
    lines = b"".join(
        line.encode() + b"\n" for [line] in mr.dedupe(source, keep_order=True, **options)
    )
    assert lines == reference.dedupe(content, keep_order=True)
    n = mr.field(1).integer()
    reduce = {"n": mr.count_distinct(n), "all": mr.collect(n), "top": mr.top(2, n)}
    job = mr.Job(format=mr.fields(), key=mr.field(0), reduce=reduce)
    assert list(job.run(source, **options)) == list(job.run(source))
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(("workers", "memory"), [(1, None), (3, None), (2, "24MB")])
def test_far_repeats_of_long_keys_are_dropped_early(workers, memory, file):
    numbers = random.Random(4)
    keys = [b"%060d" % numbers.getrandbits(190) + b"\0" * (n % 3) for n in range(150_000)]
    content = b"".join(b"\n".join(numbers.sample(keys, len(keys))) + b"\n" for _ in range(4))
    source, options = file(content), {"workers": workers, "memory": memory}
    result = mr.dedupe(source, encoding="bytes", **options)
    assert [line for [line] in result] == sorted(keys)
    assert workers > 1 or result.counters["bytes_shuffled"] < 0.8 * len(content)
    assert list(mr.Job(reduce=mr.count_distinct(mr.record())).run(source, **options)) == [
        (150_000,)
    ]


def test_a_map_phase_that_starts_again_forgets_the_keys_that_it_saw(file):
    keys = [f"{n * 7919:060}" for n in range(200_000)]
    quoted = "\n".join(
        ["a,b"] * 100_000
    )  # no split can end in here, though it looks as if it could
    content = "".join(f"{key},1\n" for key in keys) + f'"{quoted}",1\n'
    job = mr.Job(format=mr.csv(",", header=False), key=mr.field(0))
    result = job.run(file(content.encode()), workers=2, split_size=100_000)
    assert [key for [key] in result] == [*keys, quoted]


@pytest.mark.parametrize("memory", ["300KB", None])
def test_keys_with_stems_within_stems_are_sorted(memory, file):
    numbers = random.Random(5)
    stems = [b"", b"\0" * 7, b"\xff" * 8, b"a", b"stem" * 5, b"stem" * 30]
    lines = [
        b"k" + b"".join(numbers.choices(stems, k=4)) + b"%d" % numbers.randrange(30) * (n % 2)
        for n in range(40_000)
    ]
    result = mr.dedupe(file(b"\n".join(lines)), encoding="bytes", memory=memory)
    assert [line for [line] in result] == sorted(set(lines))


@on_linux
@pytest.mark.whole_process
@pytest.mark.parametrize(
    "call",
    [
        "mr.dedupe(source, keep_order=True, **options)",
        "mr.access_count(source, **options)",
        "mr.Job(reduce=mr.count_distinct(mr.record())).run(source, **options)",
        "mr.Job(order_by=mr.desc('line')).run(source, **options)",
    ],
)
def test_the_process_stays_near_its_budget(call, tmp_path):
    printed = run_script(
        f"""
        import sys
        import fastmr as mr

        source, options = sys.argv[1], dict(memory="32MB", output=sys.argv[2])
        with open(source, "w") as file:
            file.writelines(f"{{n * 7919 % 2_000_003:060}}\\n" for n in range(2_000_000))
        before = {PEAK}
        records = {call}.counters["records_read"]
        print(records, ({PEAK}) - before)
        """,
        tmp_path / "in",
        tmp_path / "out",
    )
    records, megabytes = map(int, printed.split())
    assert records == 2_000_000 and megabytes < 40


@on_linux
@pytest.mark.whole_process
def test_a_sort_does_not_hold_its_rows_twice(tmp_path):
    printed = run_script(
        f"""
        import sys
        import fastmr as mr

        with open(sys.argv[1], "w") as file:
            file.writelines(f"{{n * 7919 % 400_009:0999}}\\n" for n in range(400_009))
        before = {PEAK}
        result = mr.Job(order_by="line").run(sys.argv[1], workers=2, memory="2GB")
        is_sorted = all(int(line) == n for n, [line] in enumerate(result))
        print(is_sorted, len(result), ({PEAK}) - before)
        """,
        tmp_path / "in",
    )
    is_sorted, rows, megabytes = printed.split()
    assert (is_sorted, rows) == ("True", "400009") and int(megabytes) < 650
    (tmp_path / "in").unlink()


@on_linux
@pytest.mark.whole_process
def test_tiny_files_between_large_ones_hold_no_large_buffers(file, tmp_path):
    for n in range(200):
        file("line\n" * (1 if n % 2 else 80_000), f"{n:03}")
    run = "mr.Job().run(sys.argv[1], memory='8MB', workers=1)"
    code = f"import sys, fastmr as mr; before = {PEAK}; {run}; print(({PEAK}) - before)"
    assert int(run_script(code, tmp_path)) < 12


@pytest.mark.whole_process
@pytest.mark.parametrize("opening", [b"", b'"'])
def test_an_endless_record_is_refused(opening, tmp_path):
    with open(tmp_path / "in", "wb") as file:
        file.write(b"20171128\n" + opening)
        file.truncate(3 << 30)
    for job in ("dedupe(source", "date_count(source, column=0", "dedupe(open(source, 'rb')"):
        printed = run_script(
            f"""
            import resource, sys
            import fastmr as mr

            resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
            source = sys.argv[1]
            try:
                mr.{job}, on_error="skip", workers=2)
            except mr.RecordError as error:
                print(error)
            """,
            tmp_path / "in",
        )
        assert "line 2: the record is over the limit of 256 MiB" in printed


@pytest.mark.whole_process
def test_a_line_of_100_megabytes_works(file, tmp_path):
    line = b"x" * 100_000_000 + b"\n"
    mr.dedupe(file(line + b"a\n" + line), tmp_path / "out.txt", memory="64MB")
    assert (tmp_path / "out.txt").read_bytes() == b"a\n" + line


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r", b""])
@pytest.mark.parametrize("split_size", [None, 7])
def test_the_limit_is_exact(ending, split_size, file, monkeypatch):
    monkeypatch.setattr("fastmr.formats.text.splits.RECORD_LIMIT", 100)
    assert len(mr.dedupe(file(b"a\n" + b"x" * 100 + ending), split_size=split_size)) == 2
    with pytest.raises(mr.RecordError, match="line 2"):
        mr.dedupe(file(b"a\n" + b"x" * 101 + ending), split_size=split_size)


@pytest.mark.whole_process
def test_offsets_and_counts_pass_32_bits(tmp_path):
    class Newlines:
        left = 2**32 + 5

        def read(self, size):
            size, self.left = min(size, self.left), max(self.left - size, 0)
            return b"\n" * size

    assert list(mr.Job(key=mr.record(), reduce=mr.count()).run(Newlines())) == [("", 2**32 + 5)]
    with open(tmp_path / "in", "wb") as file:
        for megabytes in range(1, 4200):
            file.seek(megabytes << 20)
            file.write(b"\n")
        file.write(b"end\n\xff")
    with pytest.raises(mr.RecordError, match="line 4201"):
        mr.Job(where=mr.record() == "end").run(tmp_path / "in")


@pytest.mark.parametrize(
    ("membership", "settings"),
    [
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "max", "a/b/cpu.max": "50 100"}),
        (
            "2:cpu,cpuacct:/a\n1:memory:/a",
            {
                "memory/memory.limit_in_bytes": "1000",
                "cpu/a/cpu.cfs_quota_us": "5",
                "cpu/a/cpu.cfs_period_us": "9",
            },
        ),
    ],
)
def test_the_defaults_follow_cgroups(membership, settings, file, tmp_path, monkeypatch):
    for name, value in settings.items():
        file(value + "\n", name)
    monkeypatch.setattr(system, "CGROUP_LIST", str(file(membership)))
    monkeypatch.setattr(system, "CGROUP_ROOT", str(tmp_path))
    assert (system.usable_memory(), system.usable_cpus()) == (1000, 1)


@pytest.mark.parametrize(
    ("memory", "asked", "started"),
    [("8GB", None, 64), ("64MB", None, 4), ("8MB", None, 1), ("64MB", 64, 32)],
)
def test_a_small_budget_gets_fewer_workers(memory, asked, started, monkeypatch, caplog):
    monkeypatch.setattr(system, "usable_cpus", lambda: 64)
    with caplog.at_level("DEBUG", "fastmr"):
        assert list(mr.word_count(iter("a"), memory=memory, workers=asked)) == [("a", 1)]
    assert f"running with {started} workers" in caplog.text
