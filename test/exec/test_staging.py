"""The ways by which operands reach shared memory, none of which may change a bit."""

import numpy as np
import pytest
from support.arrays import NUMPY_TYPES, assert_same_bits, check, run
from support.command import EXECUTED, emitted

ACROSS = "kernel k(a: bf16[M, K], b: bf16[K, N]) -> (c: f32[M, N]) { return a @ b }"
ALONG = "kernel k(a: bf16[M, K], b: bf16[N, K]) -> (c: f32[M, N]) { return a @ transpose(b) }"
ATTENTION = """kernel k(q: bf16[70, 128], k: bf16[S, 128], v: bf16[S, 128]) -> (o: f32[70, 128]) {
  o, lse = attend(q @ transpose(k) * 0.1, v)
  return o
}"""
DEVICES = ["sim:gfx950", "sim:sm_75", *(f"{on}:{x}" for on in ("sim", "ptx") for x in EXECUTED)]


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(NUMPY_TYPES["bf16"])


@pytest.mark.parametrize("on", DEVICES)
@pytest.mark.parametrize(("k", "n", "columns"), [(192, 136, 128), (200, 264, 256), (128, 72, 32)])
def test_a_right_side_gives_the_same_bits_either_way_round(k, n, columns, on):
    target = on.partition(":")[2]
    across, along = (x.replace("bf16", "f16") if target == "sm_75" else x for x in (ACROSS, ALONG))
    flags = f"-DK={k}", f"-DN={n}", f"--choose=tile_columns={columns}"
    assert ("u16[" in emitted(across, target, *flags, kind="tile")) == (columns >= 64)
    a, b = (x.astype("f2") if target == "sm_75" else x for x in (normal(70, k), normal(k, n)))
    expected = run(along, {"a": a, "b": b.T.copy()}, *flags, on=on)["c"]
    assert_same_bits(run(across, {"a": a, "b": b}, *flags, on=on)["c"], expected)


@pytest.mark.parametrize(
    ("source", "inputs", "flags"),
    [
        (ALONG, {"a": normal(70, 256), "b": normal(72, 256)}, ["-DK=256", "-DN=72"]),
        (ATTENTION, {"q": normal(70, 128), "k": normal(130, 128), "v": normal(130, 128)}, []),
    ],
    ids=["product", "attention"],
)
def test_gfx942_loads_words_straight_into_lds_when_asked(source, inputs, flags):
    direct = "--choose=loads=direct"
    assert "global_load_lds" not in emitted(source, "gfx942", *flags, kind="asm")
    assert "global_load_lds_dword " in emitted(source, "gfx942", *flags, direct, kind="asm")
    (usual,), (own,) = (
        run(source, inputs, *flags, *more, on="sim:gfx942").values() for more in ([], [direct])
    )
    assert_same_bits(own, usual)


def test_gfx950_transposes_values_as_it_reads_them():
    code = emitted(ATTENTION, "gfx950", kind="asm")
    assert "ds_read_b64_tr_b16" in code
    inputs = {"q": normal(70, 128), "k": normal(130, 128), "v": normal(130, 128)}
    check(ATTENTION, inputs, on="sim:gfx950")


def test_without_their_wait_direct_loads_never_arrive():
    text = emitted(ALONG, "gfx950", "-DK=256", "-DN=64", "-DM=64", kind="tile")
    assert "barrier {direct}" in text
    inputs = {"a": normal(64, 256), "b": normal(64, 256)}
    with pytest.raises(AssertionError):
        check(text.replace("barrier {direct}", "barrier"), inputs, on="sim:gfx950")
