"""On the CPU, a kernel stays loaded from one call to the next."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stc
from stc import _workers

SCALE = "kernel k(x: f32[N], a: f32) -> (y: f32[N]) { return x * a }"
ONE = np.ones(1, np.float32)


@pytest.fixture(autouse=True)
def no_workers():
    _workers.close_all()


@pytest.mark.parametrize("options", [{}, {"target": "gfx942", "device": "sim"}])
def test_a_second_call_starts_no_process(options, monkeypatch):
    k = stc.compile(SCALE, **options)
    assert k(ONE, 2) == 2
    monkeypatch.delattr("subprocess.Popen")
    assert k(np.ones(3, np.float32), 3).tolist() == [3] * 3


def test_a_worker_that_was_killed_is_replaced():
    k = stc.compile(SCALE)
    k(ONE, 2)
    process = _workers.idle[0][1]._process
    process.kill()
    process.wait()
    assert k(ONE, 3) == 3


def test_threads_get_their_own_results():
    k = stc.compile(SCALE)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda a: k(ONE, a).item(), range(20))) == list(range(20))


def test_only_so_many_stay(monkeypatch):
    monkeypatch.setattr(_workers, "MOST_IDLE", 2)
    kernels = [stc.compile(SCALE) for _ in range(3)]
    assert [k(ONE, 2) for k in kernels * 2] == [2] * 6
    assert len(_workers.idle) == 2


@pytest.mark.filterwarnings("ignore:.*fork", "ignore::ResourceWarning")
def test_a_forked_child_has_its_own():
    k = stc.compile(SCALE)
    k(ONE, 2)
    if (child := os.fork()) == 0:
        os._exit(int(bool(_workers.idle) or k(ONE, 3).item() != 3))
    assert os.waitpid(child, 0)[1] == 0
    assert k(ONE, 4) == 4
