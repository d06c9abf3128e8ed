"""Input and output on an S3 server that the tests start on loopback."""

import gzip
import logging
import traceback

import fsspec
import pytest
from distributed import Client
from moto.server import ThreadedMotoServer

import fastmr as mr
from tests.test_cluster import start_cluster

pytestmark = [pytest.mark.whole_process, pytest.mark.xdist_group("remote")]
SECRET = "dummy-secret-0123"


@pytest.fixture(scope="module")
def storage():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    # With this, no library looks for credentials or a region at a cloud's metadata address.
    patch = pytest.MonkeyPatch()
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    yield {
        "key": "dummy-key",
        "secret": SECRET,
        "client_kwargs": {"endpoint_url": endpoint, "region_name": "eu-west-1"},
    }
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    patch.undo()
    server.stop()


@pytest.fixture(scope="module")
def s3(storage):
    s3 = fsspec.filesystem("s3", **storage)
    if s3.exists("data"):  # all of a process's servers share their buckets
        s3.rm("data", recursive=True)
    s3.mkdir("data")
    s3.pipe("data/in/a.txt", b"a b\n" * 50_000)
    s3.pipe({"data/in/sub/b.gz": gzip.compress(b"b\n"), "data/in/_SUCCESS": b"hidden"})
    return s3


def names(s3, folder):
    s3.invalidate_cache()
    return [path.removeprefix(folder + "/") for path in s3.find(folder)]


def test_files_folders_and_globs_are_read_in_ranges(s3, storage):
    def count(url):
        return mr.word_count(url, storage_options=storage, split_size=30_000).to_dict()

    assert count("s3://data/in") == count("s3://data/in/*") == {"a": 50_000, "b": 50_001}
    assert count("s3://data/in/sub/b.gz") == count("s3://data/in/**/*.gz") == {"b": 1}
    with pytest.raises(FileNotFoundError):
        count("s3://data/nothing")


def test_a_listing_of_several_pages(s3, storage):
    s3.pipe({f"data/many/_{n:04}": b"" for n in range(1001)} | {"data/many/last": b"x"})
    assert mr.word_count("s3://data/many", storage_options=storage).to_dict() == {"x": 1}


def test_output_is_whole_or_absent(s3, storage, monkeypatch):
    def run(lines, **options):
        return mr.dedupe(iter(lines), "s3://data/a/out", storage_options=storage, **options)

    run("abc", partitions=2)
    with pytest.raises(FileExistsError):
        run("d")
    with pytest.raises(mr.RecordError):
        run(["d\0e\0f\0g\0"], overwrite=True)
    assert names(s3, "data/a") == ["out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]
    run("d", overwrite=True)
    assert names(s3, "data/a") == ["out/_SUCCESS", "out/part-r-00000"]
    assert s3.cat("data/a/out/part-r-00000") == b"d\n"
    with pytest.raises(mr.OutputError, match="holds an input"):
        mr.dedupe("s3://data/a", "s3://data/a/out", storage_options=storage, overwrite=True)
    move = s3.mv
    monkeypatch.setattr(s3, "mv", lambda a, b: 1 / 0 if b.endswith("00001") else move(a, b))
    with pytest.raises(OSError, match="ZeroDivisionError"):
        run("abc", partitions=2, overwrite=True)
    assert names(s3, "data/a") == ["out/_SUCCESS", "out/part-r-00000"]
    assert s3.cat("data/a/out/part-r-00000") == b"d\n"


def test_no_credential_shows(s3, storage, monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError(f"the signature made with {SECRET} is wrong")

    monkeypatch.setattr(s3, "cat_file", refuse)
    with caplog.at_level(logging.DEBUG, "fastmr"), pytest.raises(PermissionError) as caught:
        mr.word_count("s3://data/in", storage_options=storage)
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text
    with pytest.raises(FileNotFoundError) as caught:
        mr.word_count(f"memory://ann:a/{SECRET}@host/file?token={SECRET}")
    assert SECRET not in str(caught.value)


def test_a_cluster_reads_and_writes_the_store(s3, storage):
    with start_cluster() as cluster, Client(cluster) as client:
        for output in ("s3://data/c/out.csv", "s3://data/c/out"):
            mr.word_count("s3://data/in", output, storage_options=storage, client=client)
    assert names(s3, "data/c") == ["out.csv", "out/_SUCCESS", "out/part-r-00000"]
    assert s3.cat("data/c/out.csv") == b"word,count\na,50000\nb,50001\n"
