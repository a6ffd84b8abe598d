"""`stc tune`, the file that it writes, and the names of products as targets."""

import re

import numpy as np
import pytest
from support import stand_ins
from support.arrays import NUMPY_TYPES, assert_same_bits, run
from support.command import emitted, stc

PRODUCT = (
    "kernel k(a: bf16[M, 512], b: bf16[256, 512]) -> (c: f32[M, 256]) { return a @ transpose(b) }"
)


def estimate(*flags):
    report = stc("-", "--explain", "-o/dev/null", *flags, source=PRODUCT).stdout
    return re.findall(r"estimated time (.*)", report)[-1]


def test_the_file_has_a_better_estimate_and_the_same_bits(tmp_path):
    flags, path = ("--target=sm_90a", "--at=M=2048"), tmp_path / "k.choices"
    printed = stc("tune", "-", *flags, "-o", path, source=PRODUCT).stdout
    assert printed == path.read_text()
    tuned, untuned = estimate(*flags, f"--choose=@{path}"), estimate(*flags)
    assert printed.startswith(f"# k on sm_90a, M = 2048\n# estimated {tuned}, against {untuned} ")
    assert float(tuned.split()[0]) < float(untuned.split()[0])
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(rows, 512)).astype(NUMPY_TYPES["bf16"]) for rows in (70, 256))
    results = [
        run(PRODUCT, {"a": a, "b": b}, *own, on="sim:sm_90a") for own in ([], [f"--choose=@{path}"])
    ]
    assert_same_bits(results[0]["c"], results[1]["c"])


def test_a_given_choice_is_kept():
    given = "--choose=order=free", "--choose=tile_rows=64", "--choose=stages=2"
    lines = stc("tune", "-", "--target=sm_80", "--at=M=2048", *given, source=PRODUCT).stdout.split()
    assert {"order=free", "tile_rows=64", "stages=2"} <= set(lines)


def test_a_gpu_measures_and_a_tie_keeps_the_default(monkeypatch, tmp_path):
    for name, value in stand_ins.environment("sm_90", tmp_path / "calls").items():
        monkeypatch.setenv(name, value)
    given = "--choose=stages=2", "--choose=tile_rows=64"
    assert stc("tune", "-", "--at=M=2048", *given, source=PRODUCT).stdout == (
        "# k on sm_90a, M = 2048\n# measured 20.0 us, against 20.0 us untuned\n"
        "stages=2\ntile_rows=64\n"
    )
    assert stand_ins.calls(tmp_path / "calls").count("load") > 1


def test_a_file_of_choices_as_an_editor_saves_it(tmp_path):
    (path := tmp_path / "choices").write_text(
        "\ufeff# ours\r\n stages = 1 # few\r\n\r\nloads=threads"
    )
    flags = "--choose=stages=1", "--choose=loads=threads"
    assert emitted(PRODUCT, "sm_90a", f"--choose=@{path}") == emitted(PRODUCT, "sm_90a", *flags)
    path.write_text("stages=1\nstage=2\n")
    error = stc("-", "--target=sm_90a", f"--choose=@{path}", source=PRODUCT, status=2).stderr
    assert f"{path}:2: unknown --choose 'stage'" in error


def test_tuning_never_overwrites_its_source(tmp_path):
    (path := tmp_path / "k.st").write_text(PRODUCT)
    stc("tune", path, "--target=sm_80", "--at=M=1", "-o", path, status=2)
    assert path.read_text() == PRODUCT


@pytest.mark.parametrize(("product", "chip"), [("h100", "sm_90a"), ("MI300X", "gfx942")])
def test_a_product_names_its_chip(product, chip):
    assert emitted(PRODUCT, product, kind="tile") == emitted(PRODUCT, chip, kind="tile")


def test_the_list_of_targets_spells_products_as_the_option_takes_them():
    rows = [x.partition("converts")[0].split() for x in stc("--list-targets").stdout.splitlines()]
    assert ["gfx950", "mi350x", "mi355x"] in rows
