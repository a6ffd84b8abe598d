"""What the first release, eca4048, read and wrote. The files here are never written again.

    stc opt step.st --numerics=strict -o step.stir
    stc step.stir --target=sm_80 --emit=ir -o projected.stir
    stc step.stir --target=sm_80 -o step.ptx
    stc run step.stir --input inputs.safetensors --input scale=3 -o results.safetensors

test/python/test_runtime.py launches the PTX by its manifest.
"""

from pathlib import Path

import pytest
from support import tensors
from support.command import stc

HERE = Path(__file__).parent


@pytest.mark.parametrize("device", ["ref", "sim", "ptx"])
@pytest.mark.parametrize("name", ["step.st", "step.stir", "projected.stir"])
def test_a_program_gives_the_bits_that_it_gave(name, device, tmp_path):
    inputs = ("--input", HERE / "inputs.safetensors", "--input", "scale=3")
    flags = ("--numerics=strict", "--target=sm_80", f"--device={device}")
    stc("run", HERE / name, *inputs, *flags, "-o", tmp_path / "results")
    assert tensors.load(tmp_path / "results") == tensors.load(HERE / "results.safetensors")
