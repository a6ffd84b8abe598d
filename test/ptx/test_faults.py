"""The executor stops on what it does not know, and on what the ISA leaves undefined."""

import numpy as np
import pytest

from ptx.gpu import Fault, launch

KERNEL = """.version 8.0
.target sm_80
.address_size 64
.shared .align 16 .b8 tile[256];
.visible .entry k(.param .u64 out) {{
  .reg .b32 %r<4>;
  .reg .b64 %rd<2>;
  .reg .pred %p;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %tid.x;
  mad.lo.u32 %r1, %r0, 4, tile;
  setp.lt.u32 %p, %r0, 16;
  {body}
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  st.global.b32 [%rd1], %r2;
}}"""
WRITE, READ = "st.shared.b32 [%r1], %r0;", "xor.b32 %r1, %r1, {}; ld.shared.b32 %r2, [%r1];"


def run(body):
    out = np.zeros(64, np.uint32)
    launch(KERNEL.format(body=body), "k", [out], "sm_80", threads=64)
    return out


def test_exchanges_that_are_ordered():
    assert (run(WRITE + "bar.warp.sync -1;" + READ.format(4)) == np.arange(64) ^ 1).all()
    assert (run(WRITE + "bar.sync 0;" + READ.format(128)) == np.arange(64) ^ 32).all()


@pytest.mark.parametrize(("name", "sign"), [("add", 1), ("sub", -1)])
def test_a_carry_runs_through_three_words(name, sign):
    other = 2**64 - 20 if sign > 0 else 20
    body = f"{name}.cc.u32 %r3, %r0, {other % 2**32}; {name}c.cc.u32 %r3, 0, {other >> 32};"
    expected = [(7 * 2**64 + thread + sign * other) >> 64 for thread in range(64)]
    assert run(body + f"{name}c.u32 %r2, 7, 0;").tolist() == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sad.u32 %r2, %r0, %r0, %r0;", "line 13, sad.u32: the instruction is not known"),
        ("add.sat.s32 %r2, %r0, %r0;", "the qualifier .sat is not known"),
        ("add.s32 %r2, %r0, %r0, %r0;", "too many operands"),
        ("mov.u32 %r2, %clock;", "the name %clock is not known"),
        ("wgmma.fence.sync.aligned;", "it needs sm_90a"),
        (WRITE + READ.format(4), "a race in shared memory"),
        (WRITE + "bar.warp.sync -1;" + READ.format(128), "a race in shared memory"),
        ("ld.shared.b32 %r2, [%r1+4];", "outside shared memory"),
        ("ld.global.b32 %r2, [%rd0+256];", "outside an allocation of 256 bytes"),
        ("ld.global.b32 %r2, [%rd0+2];", "not aligned to 4 bytes"),
        ("@%p shfl.sync.bfly.b32 %r2, %r0, 1, 31, -1;", "the guard is not the same"),
        ("bar.sync 1, 96;", "a deadlock"),
    ],
)
def test_fault(body, message):
    with pytest.raises(Fault, match=message):
        run(body)
