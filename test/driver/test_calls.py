"""`stc run --calls`."""

import json

import numpy as np
import pytest
from support.command import stc

SCALE = "kernel k(x: f32[N], a: f32) -> (y: f32[N]) { return x * a }"


def call(folder, name, *inputs):
    return json.dumps({"inputs": list(inputs), "output": str(folder / name)})


@pytest.mark.parametrize("flags", [[], ["--device=sim", "--target=gfx942"]])
def test_each_line_is_a_run(flags, tmp_path):
    np.save(tmp_path / "long.npy", np.ones(3, np.float32))
    np.save(tmp_path / "short.npy", np.ones(1, np.float32))
    first = call(tmp_path, "1.npy", f"x={tmp_path}/long.npy")
    second = call(tmp_path, "2.npy", f"x={tmp_path}/short.npy", "a=3")
    (tmp_path / "calls").write_bytes(f"\ufeff{first}\r\n\r\n{second}".encode())
    done = stc("run", "-", "--input=a=2", "--calls", tmp_path / "calls", *flags, source=SCALE)
    assert done.stdout == "done 1\ndone 3\n"
    assert [np.load(tmp_path / f"{n}.npy").tolist() for n in (1, 2)] == [[2, 2, 2], [3]]


@pytest.mark.parametrize("line", ["x=1", "[]", '{"inputs": "x", "output": "y"}', '{"inputs": []}'])
def test_a_bad_line_is_named(line, tmp_path):
    (tmp_path / "calls").write_text(f"\n{line}\n")
    done = stc("run", "-", "--calls", tmp_path / "calls", source=SCALE, status=1)
    assert "line 2 of" in done.stderr


def test_the_file_must_exist_and_is_not_overwritten(tmp_path):
    path = tmp_path / "calls"
    assert "No such file" in stc("run", "-", "--calls", path, source=SCALE, status=1).stderr
    np.save(tmp_path / "x.npy", np.ones(1, np.float32))
    path.write_text(text := call(tmp_path, "calls", f"x={tmp_path}/x.npy", "a=1"))
    assert "is the input" in stc("run", "-", "--calls", path, source=SCALE, status=2).stderr
    assert path.read_text() == text
