"""The Python mapper, alone in a module so that worker processes import nothing else for it."""


def word_pairs(line):
    for word in line.split():
        yield word, 1
