import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import stream_miner.apriori
import stream_miner.counting
import stream_miner.rules
import stream_miner.windows


def test_kernels_call_only_their_own_file_and_bits():
    """Or numba's cache would go on serving a kernel after an edit to one that it calls."""
    checked = 0
    for package in (stream_miner.counting, stream_miner.apriori, stream_miner.rules, stream_miner.windows):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            module = importlib.import_module(found.name)
            for kernel in (each for each in vars(module).values() if isinstance(each, Dispatcher)):
                assert kernel.py_func.__module__ in (found.name, "stream_miner.counting.bits")
                checked += 1
    assert checked > 20


def test_kernels_give_the_same_answers_uncompiled():
    """numpy then checks every index, which compiled code does not."""
    tests = Path(__file__).parents[1]
    chosen = [
        f"{tests}/mining/test_hash_tree.py",
        f"{tests}/mining/test_against_other_miners.py::test_long_itemsets_of_rare_items[0]",
        *(
            f"{tests}/mining/test_against_other_miners.py::test_brute_force_agrees[{seed}]"
            for seed in range(6)
        ),
        *(
            f"{tests}/mining/test_sliding.py::test_carried_counts_equal_counting_afresh[{seed}]"
            for seed in (1, 4)
        ),
        *(f"{tests}/engine/test_random_streams.py::test_every_update_is_exact[{seed}]" for seed in range(4)),
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
