"""Plain Python functions, alone in a module so that worker processes import nothing else."""


def word_pairs(line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


def readings(line):
    station, celsius = line.split(";")
    yield station, float(celsius)


def extremes(station, values):
    values = list(values)
    yield station, (min(values), max(values), len(values))
