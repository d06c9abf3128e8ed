"""Input and output by URL, with an S3 server that the tests start on loopback."""

import gzip
import logging
import shutil
import traceback
from functools import partial

import fsspec
import pytest
from aiobotocore.client import AioBaseClient
from botocore.exceptions import ClientError
from distributed import Client
from fsspec.implementations.local import LocalFileSystem
from moto.server import ThreadedMotoServer

import fastmr as mr
from tests.runners.test_cluster import start_cluster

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


def test_output_is_whole_or_absent(s3, storage):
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


@pytest.fixture
def requests(monkeypatch):
    """Hooks that see each request to the store. One may answer it, or name an error for it."""
    hooks = []

    async def call(client, operation, arguments, real=AioBaseClient._make_api_call):
        for hook in hooks:
            answer = hook(operation, arguments)
            if isinstance(answer, str):
                raise ClientError({"Error": {"Code": answer, "Message": answer}}, operation)
            if answer is not None:
                return answer
        return await real(client, operation, arguments)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", call)
    monkeypatch.setattr("fastmr.storage.remote.RETRY_WAITS", (0, 0))
    return hooks


def answering(answer, operation, ending=""):
    return lambda name, arguments: (
        answer if name == operation and arguments.get("Key", "").endswith(ending) else None
    )


@pytest.mark.parametrize(
    "fault",
    [
        answering("AccessDenied", "CopyObject", "out/part-r-00002"),
        answering("AccessDenied", "DeleteObject", "out/part-r-00001"),
        answering({}, "DeleteObject", "out/part-r-00001"),
    ],
)
def test_a_failed_commit_puts_the_old_parts_back(fault, s3, storage, requests):
    run = partial(mr.dedupe, output="s3://data/b/out", storage_options=storage, overwrite=True)
    run(iter("ab"), partitions=2)
    before = s3.cat(s3.find("data/b"))
    requests.append(fault)
    with pytest.raises((PermissionError, mr.OutputError), match="part-r-0000"):
        run(iter("xyz"), partitions=3)
    s3.invalidate_cache()
    assert s3.cat(s3.find("data/b")) == before


def test_old_parts_that_cannot_be_put_back_are_kept(s3, storage, requests):
    run = partial(mr.dedupe, output="s3://data/k/out", storage_options=storage, overwrite=True)
    run(iter("a"))
    requests.append(answering("AccessDenied", "CopyObject", "out/part-r-00000"))
    with pytest.raises(mr.OutputError, match="kept in s3://") as caught:
        run(iter("b"))
    assert s3.cat(str(caught.value).split()[-1] + "/old/part-r-00000") == b"a\n"


def test_a_mistyped_bucket_is_not_made(s3, storage):
    for url in ("s3://dtaa/out", "s3://dtaa/out.csv", "s3://dtaa"):
        with pytest.raises(FileNotFoundError, match="dtaa"):
            mr.dedupe(iter("a"), url, storage_options=storage)
    s3.invalidate_cache()
    assert not s3.exists("dtaa")


@pytest.mark.parametrize("name", ["", "a.tsv"])
def test_access_to_the_outputs_prefix_is_enough(name, s3, storage, requests):
    def confine(operation, arguments):
        deleted = [one["Key"] for one in arguments.get("Delete", {}).get("Objects", ())]
        keys = deleted or [arguments.get("Key", arguments.get("Prefix", ""))]
        return None if all(key.startswith(prefix) for key in keys) else "AccessDenied"

    prefix = f"team/out{len(name)}/"
    requests.append(confine)
    for line in "ab":
        mr.dedupe(iter(line), f"s3://data/{prefix}{name}", storage_options=storage, overwrite=True)
    requests.clear()
    assert names(s3, f"data/{prefix[:-1]}") == ([name] if name else ["_SUCCESS", "part-r-00000"])
    assert list(mr.dedupe(f"s3://data/{prefix}", storage_options=storage)) == [("b",)]


def test_markers_of_folders_are_neither_inputs_nor_outputs(s3, storage):
    for key in ("m/", "m/z", "m/y.gz", "m/y.gz/", "m/out/"):
        s3.call_s3("put_object", Bucket="data", Key=key, Body=b"")
    s3.pipe({"data/m/z/a": b"a", "data/m/y.gz/b": b"b"})
    for url, words in (("m", "ab"), ("m/*", "ab"), ("m/z", "a"), ("m/z/", "a"), ("m/z/*", "a")):
        assert (
            "".join(mr.word_count(f"s3://data/{url}", storage_options=storage).to_dict()) == words
        )
    for line, overwrite in (("a", False), ("b", True)):
        mr.dedupe(iter(line), "s3://data/m/out", storage_options=storage, overwrite=overwrite)
    assert list(mr.dedupe("s3://data/m/out", storage_options=storage)) == [("b",)]


def megabytes(count):
    return iter(["x" * ((1 << 20) - 1)] * count)


@pytest.mark.parametrize("operation", ["UploadPart", "CompleteMultipartUpload", "UploadPartCopy"])
def test_a_failed_upload_is_aborted(operation, s3, storage, requests, monkeypatch):
    monkeypatch.setattr("s3fs.core.MANAGED_COPY_THRESHOLD", 1 << 20)
    requests.append(answering("AccessDenied", operation))
    with pytest.raises(PermissionError):
        mr.Job().run(megabytes(9), "s3://data/u/out.txt", storage_options=storage)
    assert s3.list_multipart_uploads("data") == [] and names(s3, "data/u") == []


def test_the_parts_of_an_upload_grow_with_it(s3, storage, requests, monkeypatch):
    def measure(operation, arguments):
        if operation == "UploadPart":
            sizes.append(len(arguments["Body"]) >> 20)

    sizes = []
    monkeypatch.setattr("fastmr.storage.remote_targets.PART_SHARE", 2)
    requests.append(measure)
    mr.Job().run(megabytes(48), "s3://data/g/out.txt", storage_options=storage)
    assert sizes[0] <= 10 and max(sizes) >= 14 and s3.size("data/g/out.txt") == 48 << 20


@pytest.mark.parametrize("operation", ["ListObjectsV2", "HeadObject", "GetObject"])
@pytest.mark.parametrize("url", ["s3://data/in", "s3://data/in/*", "s3://data/in/**/*.gz"])
def test_a_refused_request_is_never_an_empty_input(url, operation, s3, storage, requests):
    requests.append(answering("AccessDenied", operation))
    with pytest.raises(PermissionError, match="AccessDenied"):
        mr.word_count(url, storage_options=storage)


@pytest.mark.parametrize("operation", ["ListObjectsV2", "HeadObject", "GetObject"])
def test_a_passing_fault_is_retried(operation, s3, storage, requests):
    faults = ["ServiceUnavailable"]
    requests.append(lambda name, _: faults.pop() if faults and name == operation else None)
    assert mr.word_count("s3://data/in", storage_options=storage).to_dict()["b"] == 50_001
    assert not faults


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_object_that_is_replaced_is_an_error(pack, s3, storage):
    def replace(done, total):
        if done:
            s3.pipe(path, pack(b"new\n" * 1000))

    path = "data/changing." + ("txt" if pack is bytes else "gz")
    s3.pipe(path, pack(b"old\n" * 1000))
    with pytest.raises(mr.InputError, match="was replaced"):
        mr.word_count(f"s3://{path}", storage_options=storage, progress=replace, workers=1)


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


def test_a_cluster_reads_writes_and_shuffles_through_the_store(s3, storage, monkeypatch):
    monkeypatch.setattr("fastmr.runners.dask.sizing.MOST_HELD", 0)
    monkeypatch.setattr("fastmr.runners.dask.shuffle_dir._is_shared", lambda *_: False)
    with start_cluster(n_workers=2) as cluster, Client(cluster) as client:
        count = partial(mr.word_count, "s3://data/in", storage_options=storage, client=client)
        for output in ("s3://data/c/out.csv", "s3://data/c/out"):
            assert list(count(output)) == [("a", 50_000), ("b", 50_001)]
        result = count(shuffle_dir="s3://data/c/scratch")
        assert any(name.startswith("scratch/") for name in names(s3, "data/c"))
        assert list(result) == [("a", 50_000), ("b", 50_001)]
        del result
    assert names(s3, "data/c") == ["out.csv", "out/_SUCCESS", "out/part-r-00000"]
    assert s3.cat("data/c/out.csv") == b"word,count\na,50000\nb,50001\n"


@pytest.mark.parametrize("pattern", ["in", "in/*", "in/**", "i?/[ab]", "in/**/c", "in/*/c", "*/l*"])
def test_a_url_lists_what_its_path_does(pattern, file, tmp_path):
    for name in ("in/a", "in/b/c", "in/b/_d", "in/.e/c", "_far/c"):
        file(name, name)
    (tmp_path / "in/link").symlink_to(tmp_path / "_far/c")
    (tmp_path / "in/linked").symlink_to(tmp_path / "_far")
    if "**" not in pattern:
        (tmp_path / "in/b/loop").symlink_to(tmp_path / "in/b")
    path = f"{tmp_path}/{pattern}"
    assert list(mr.Job().run(f"local://{path}")) == list(mr.Job().run(path))


def test_an_archive_is_a_folder(file, tmp_path):
    file("a", "in/a")
    file("b", "in/sub/b")
    options = {"fo": shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "in")}
    for url, words in (("zip://", "ab"), ("zip://*", "ab"), ("zip://sub", "b"), ("zip://*/b", "b")):
        assert "".join(mr.word_count(url, storage_options=options).to_dict()) == words


def test_a_folder_that_cannot_be_listed_is_an_error(file, tmp_path, monkeypatch):
    def ls(fs, path, *args, listed=LocalFileSystem.ls, **kwargs):
        if path.endswith("shut"):
            raise PermissionError("denied")
        return listed(fs, path, *args, **kwargs)

    for name in ("in/a/open/1", "in/a/shut/1", "in/a/open/_shut/1"):
        file("x", name)
    monkeypatch.setattr(LocalFileSystem, "ls", ls)
    url = f"local://{tmp_path}/in"
    for source in (url, f"{url}/*/*/1", f"{url}/**/1"):
        with pytest.raises(PermissionError):
            mr.word_count(source)
    assert mr.word_count(f"{url}/a/o*").to_dict() == {"x": 1}
    with pytest.raises(PermissionError):
        mr.word_count(iter("a"), f"{url}/a/shut")


@pytest.mark.parametrize("name", ["out[1].tsv", "what?.tsv", "a*", "[a]/out"])
def test_an_output_that_reads_as_a_glob_is_refused(name):
    with pytest.raises(mr.OutputError, match="cannot hold"):
        mr.dedupe(iter("a"), f"memory://globs/{name}")
    assert not fsspec.filesystem("memory").exists("globs")


@pytest.mark.parametrize("name", ["out", "out.tsv"])
def test_a_store_with_real_folders_is_written_and_replaced(name, tmp_path):
    url = f"local://{tmp_path}/{name}"
    mr.dedupe(iter("a"), url)
    with pytest.raises(FileExistsError):
        mr.dedupe(iter("b"), url)
    mr.dedupe(iter("b"), url, overwrite=True)
    assert list(mr.dedupe(url)) == [("b",)]


def test_a_failed_run_leaves_no_folder_on_a_store_with_real_ones(tmp_path):
    with pytest.raises(mr.RecordError):
        mr.Job(select=mr.record().integer()).run(iter("x"), f"local://{tmp_path}/out")
    assert list(tmp_path.iterdir()) == []


def test_a_file_at_the_root_of_a_store_is_a_file():
    mr.dedupe(iter("a"), "memory://at-the-root.txt")
    assert fsspec.filesystem("memory").cat_file("at-the-root.txt") == b"a\n"


def test_a_folder_for_each_value(s3, storage):
    def run(*words):
        options = {"partition_by": "word", "output_format": "csv", "storage_options": storage}
        mr.word_count(iter(words), "s3://data/words", overwrite=True, **options)

    run("a", "b")
    run("b", "../[c]*", "b")
    parts = ["word=..%2F%5Bc%5D%2A/part-r-00000.csv", "word=b/part-r-00000.csv"]
    assert names(s3, "data/words") == ["_SUCCESS", *parts]
    assert s3.cat(f"data/words/{parts[1]}") == b"count\n2\n"
