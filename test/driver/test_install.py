"""`cmake --install`, and a project outside the checkout that finds what it installed."""

import os
import re
import subprocess

import numpy as np
import pytest
from support import stand_ins
from support.command import STC, stc

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(app C)
find_package(stc 0.1 REQUIRED)
stc_add_kernels(kernels TARGET sm_90 SOURCES "my kernels/add.st" DEFINES N=4 PREFIX my
                NUMERICS strict)
add_executable(app main.c)
target_link_libraries(app PRIVATE kernels)
"""
KERNEL = 'kernel add(x: i32[N]) -> (y: i32[N]) { return x + load("w.npy", "w") }\n'
MAIN = """
#include "add.h"
int main(void) { return my_launch_add(NULL, (int32_t*)16, (int32_t*)32, NULL, 0); }
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed, as an unpacked archive is."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", STC.parent.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_project_rebuilds_when_a_source_or_a_loaded_file_changes(prefix, tmp_path, generator):
    tmp_path /= "lr=3"
    folder, build = tmp_path / "my kernels", tmp_path / "build"
    folder.mkdir(parents=True)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "main.c").write_text(MAIN)
    (folder / "add.st").write_text(KERNEL)
    np.save(folder / "w.npy", np.array([1234567], "i4"))
    run("cmake", "-S", tmp_path, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")

    def rebuilt():
        return "Compiling the kernels" in run("cmake", "--build", build)

    assert [rebuilt(), rebuilt()] == [True, False]
    run(build / "app", env=os.environ | stand_ins.environment("sm_90", tmp_path / "calls"))
    assert stand_ins.calls(tmp_path / "calls")[1].startswith("launch add$")
    assert "under strict" in (build / "kernels.stc/add.h").read_text()

    np.save(folder / "w.npy", np.array([7654321], "i4"))
    assert rebuilt()
    assert b"7654321" in (build / "app").read_bytes()
    (folder / "add.st").write_text(KERNEL.replace("x +", "x * 1122334 +"))
    assert rebuilt()
    assert b"1122334" in (build / "app").read_bytes()


def test_an_installed_example_compiles(prefix, tmp_path):
    example = prefix / "share/doc/stc/examples/rmsnorm.st"
    run(prefix / "bin/stc", example, "--target=gfx942", cwd=tmp_path, env={})
    assert (tmp_path / "rmsnorm.hsaco").read_bytes().startswith(b"\x7fELF")


def test_the_installed_manual_has_no_dead_link(prefix):
    manual = prefix / "share/doc/stc"
    for page in [*manual.glob("*.md"), *manual.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([\w./]+)[#)]", page.read_text()):
            assert (page.parent / link).exists(), page


def test_a_depfile_names_the_inputs_and_none_is_overwritten(tmp_path):
    (tmp_path / "a $b #c.st").write_text(KERNEL)
    np.save(tmp_path / "w.npy", np.array([1], "i4"))
    flags = ("a $b #c.st", "--target=sm_90", "--emit=ir")
    rule = stc(*flags, "-ok", "--depfile=-", cwd=tmp_path).stdout
    assert rule == "k: \\\n  a\\ $$b\\ \\#c.st \\\n  w.npy\n"
    for output in ("-ow.npy", "--depfile=a $b #c.st"):
        assert "is the input" in stc(*flags, output, cwd=tmp_path, status=2).stderr
