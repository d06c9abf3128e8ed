import fastmr as mr

# Which records any other fraction takes is tested in test_sample.py.
MEANINGS = [(mr.sample(0), lambda r: False), (mr.sample(1, seed=-1), lambda r: True)]
