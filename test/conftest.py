"""`--slice=N` runs one in N of each file's tests, for builds too slow to run them all."""

import itertools
import random


def pytest_addoption(parser):
    parser.addoption("--slice", type=int, default=1, help="run one in this many tests of each file")
    parser.addoption("--slice-seed", type=int, default=0, help="which ones")


def pytest_collection_modifyitems(config, items):
    kept = set()
    for name, group in itertools.groupby(items, lambda item: item.location[0]):
        tests = list(group)
        random.Random(f"{config.getoption('slice_seed')} {name}").shuffle(tests)
        kept.update(tests[:: config.getoption("slice")])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
