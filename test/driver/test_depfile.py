"""`--depfile`, as make and Ninja read it."""

import os
import subprocess

import numpy as np
import pytest
from support.command import STC, stc

SOURCE = 'kernel k() -> (y: i32[1]) { return load("w.npy", "w") }\n'
COMPILE = '"$$STC" "$$SOURCE" --emit=interface -o "$$OUT" --depfile=rule && echo >> built'
# The depfile alone names the inputs.
MAKEFILE = f"all: $(GOAL)\n$(TARGET):\n\t{COMPILE}\n-include rule\n"
NINJA = f"rule stc\n  command = {COMPILE}\n  depfile = rule\n  deps = gcc\nbuild {{}}: stc\n"

EVERYWHERE = ["plain", "lr=3", "a=b=c d", "12:30", "a $b #c", "50%", "a\\b", "a\\ b", "é(1)"]
# Ninja has no spelling for these, or none that make shares.
ONLY_IN_MAKE = ["a;b", "a|b", "run[1]", "a\tb", "=b", "a+=b", "a\\=b", "a\\;b", "a\\#b", "a*b"]


def builds(folder, tool, inputs, output="out"):
    """Whether it compiles: at first, with no change, and after a change to each input."""
    (folder / inputs).mkdir(exist_ok=True)
    (folder / output).parent.mkdir(exist_ok=True)
    files = [folder / inputs / "k.st", folder / inputs / "w.npy"]
    files[0].write_text(SOURCE)
    np.save(files[1], np.ones(1, "i4"))

    def quoted(escape, characters):
        return "".join(escape + c if c in characters else c for c in output)

    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "build.ninja").write_text(NINJA.format(quoted("$", " :$")))
    settings = {"STC": str(STC), "SOURCE": f"{inputs}/k.st", "OUT": output}
    settings |= {"GOAL": quoted("\\", " :"), "TARGET": quoted("\\", " :%")}

    def compiles(changed=None):
        if changed:
            later = (folder / output).stat().st_mtime + 10
            os.utime(changed, (later, later))
        done = subprocess.run(tool, cwd=folder, env=os.environ | settings, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        if changed:
            os.utime(changed, (1e9, 1e9))
        has_run = (folder / "built").exists()
        (folder / "built").unlink(missing_ok=True)
        return has_run

    return [compiles(), compiles(), *map(compiles, files)]


@pytest.mark.parametrize("name", EVERYWHERE + ONLY_IN_MAKE)
def test_make_rebuilds_exactly_when_an_input_changes(tmp_path, name):
    # What `run[1]` matches as a wildcard.
    (tmp_path / "run1").mkdir()
    (tmp_path / "run1/k.st").touch()
    assert builds(tmp_path, "make", name) == [True, False, True, True]


@pytest.mark.parametrize("name", EVERYWHERE)
def test_ninja_rebuilds_exactly_when_an_input_changes(tmp_path, name):
    assert builds(tmp_path, "ninja", name) == [True, False, True, True]


@pytest.mark.parametrize("name", ONLY_IN_MAKE)
def test_ninja_misses_no_change_under_any_name(tmp_path, name):
    assert builds(tmp_path, "ninja", name)[2:] == [True, True]


@pytest.mark.parametrize("tool", ["make", "ninja"])
@pytest.mark.parametrize("name", ["lr=3", "12:30", "a b", "50%"])
def test_the_output_may_have_such_a_name_too(tmp_path, tool, name):
    assert builds(tmp_path, tool, name, f"{name}/out") == [True, False, True, True]


def test_a_line_break_is_refused(tmp_path):
    (tmp_path / "a\nb.st").write_text("kernel k() -> (y: i32) { return 1 }")
    error = stc("a\nb.st", "--emit=interface", "--depfile=rule", cwd=tmp_path, status=1).stderr
    assert ("line break" in error, len(list(tmp_path.iterdir()))) == (True, 1)
