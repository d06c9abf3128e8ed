"""Count Chinese words of two characters or more, most used first. Needs `jieba`."""

from pathlib import Path

import jieba

import fastmr as mr


def cut(line):
    for word in jieba.cut(line):
        if len(word) > 1:
            yield word, 1


def chinese_words(source):
    return mr.Job(map=cut, reduce={"count": mr.sum()}, order_by=mr.desc("count")).run(source)


if __name__ == "__main__":
    print(chinese_words(Path(__file__).parent / "data/chinese.txt"))
