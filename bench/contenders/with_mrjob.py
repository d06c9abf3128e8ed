"""mrjob's local runner. It runs this file as a script in each task, so it imports no `bench`."""

import sys

import mrjob.local  # noqa: F401  (or it would be imported on the clock)
from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, BytesValueProtocol


class WordCount(MRJob):
    # Bytes throughout, since the default of JSON is much slower.
    INPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol

    def mapper(self, _, line):
        for word in line.split():
            yield word, b"1"

    # No combiner: this runner writes and sorts every pair before one, so it only adds a pass.
    def reducer(self, word, counts):
        yield word, b"%d" % sum(map(int, counts))


def run(task) -> None:
    flags = ["--runner=local", "--no-conf", "--no-bootstrap-mrjob", f"--num-cores={task.cores}"]
    job = WordCount([*flags, f"--python-bin={sys.executable}", task.source])
    with job.make_runner() as runner, open(task.target, "wb") as out:
        runner.run()
        out.writelines(sorted(b"".join(runner.cat_output()).splitlines(keepends=True)))


if __name__ == "__main__":
    WordCount.run()
