"""The hash of long keys. One that collides gives right answers, so only this shows it."""

import ctypes
import subprocess
import sysconfig
from itertools import combinations
from pathlib import Path

import pytest

SOURCE = """
#include "hash.h"
uint64_t hash(const uint8_t *text, size_t length, uint64_t seed) {
    return fm_sum_products(text, length, seed);
}
"""
# With those that kernels have as constants.
SEEDS = [0, 1, 2**64 - 1, 0x9E3779B97F4A7C15, 0xD1342543DE82EF95]


@pytest.mark.whole_process
def test_sparse_sets_of_bits_hash_apart(tmp_path):
    headers, library = Path(__file__).parents[2] / "fastmr/core/include", tmp_path / "hash.so"
    compiler = sysconfig.get_config_var("CC").split()[0]
    command = [compiler, "-O2", "-shared", "-fPIC", f"-I{headers}", "-xc", "-", "-o", library]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    hash = ctypes.CDLL(str(library)).hash
    hash.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    hash.restype = ctypes.c_uint64
    pairs = combinations(range(0, 1600, 7), 2)
    keys = [(1 << low | 1 << high).to_bytes(200 + 64, "little") for low, high in pairs]
    for seed in SEEDS:
        assert len({hash(key, 200, seed) for key in keys}) == len(keys)
