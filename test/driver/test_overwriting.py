"""No command loses a file that it reads, and no interruption or rival leaves half of its output."""

import json
import os
import signal
import struct
import subprocess

import numpy as np
import pytest
from support import tensors
from support.command import STC, stc, tool

LOADS = 'kernel k(x: f32[1]) -> (w: f32[1]) { return x * load("w.safetensors", "w") }\n'
COPY = "kernel k(x: f32[N]) -> (y: f32[N]) { return x }\n"
ONE = tensors.Stored("F32", [1], struct.pack("<f", 1))
COMMANDS = {
    "compile": ["--target=sm_90"],
    "opt": ["opt"],
    "run": ["run", "--input=x.npy"],
    "check": ["check", "--device=ref", "--input=x.npy"],
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.st").write_text(LOADS)
    (tmp_path / "copy.st").write_text(COPY)
    tensors.save(tmp_path / "w.safetensors", {"w": ONE})
    np.save(tmp_path / "x.npy", np.ones(1, "f4"))
    return tmp_path


def contents(folder):
    return {path.name: path.exists() and path.read_bytes() for path in folder.iterdir()}


def assert_refused(folder, *arguments, message="is the input", **streams):
    before = contents(folder)
    done = subprocess.run([STC, *arguments], cwd=folder, stderr=subprocess.PIPE, **streams)
    assert (done.returncode, contents(folder)) == (2, before), done.stderr
    assert message in done.stderr.decode()


@pytest.mark.parametrize("command", ["compile", "opt", "run"])
@pytest.mark.parametrize("victim", ["k.st", "w.safetensors"])
def test_the_program_and_what_it_loads_are_kept(folder, command, victim):
    (folder / "soft").symlink_to(victim)
    (folder / "hard").hardlink_to(folder / victim)
    for output in (victim, folder / victim, "soft", "hard"):
        assert_refused(folder, *COMMANDS[command], "k.st", "-o", output)
    with open(folder / "k.st") as source:
        assert_refused(folder, *COMMANDS[command], "-", "-o", victim, stdin=source)


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_is_printed_into_an_input(folder, command):
    for victim in ("k.st", "w.safetensors", *["x.npy"] * (command in ("run", "check"))):
        with open(folder / victim, "a") as appended:
            assert_refused(folder, *COMMANDS[command], "k.st", stdout=appended)


def test_ir_is_kept_too(folder):
    stc("opt", "k.st", "-o", "k.stir", cwd=folder)
    assert_refused(folder, "opt", "k.stir", "-o", "k.stir")
    assert_refused(folder, "k.stir", "--target=sm_90", "--emit=ir")


def test_the_files_beside_the_output_are_guarded_too(folder):
    (folder / "out.json").write_text(COPY)
    assert_refused(folder, "out.json", "--target=sm_90", "-o", "out")
    with open(folder / "copy.st") as source:
        assert_refused(folder, "-", "--target=sm_90", "--depfile=copy.st", stdin=source)
    (folder / "code.json").symlink_to("code")
    assert_refused(folder, "copy.st", "--target=sm_90", "-o", "code", message="are one file")


def test_a_loaded_file_is_kept_even_where_an_argument_could_be_updated(folder):
    assert_refused(folder, "run", "k.st", "--input=x=w.safetensors", "-o", "w.safetensors")


def test_a_device_may_be_both_read_and_written():
    error = stc("opt", os.devnull, "-o", os.devnull, status=1).stderr
    assert "defines no kernel" in error


def test_updating_a_file_keeps_its_metadata(folder):
    from safetensors import safe_open
    from safetensors.numpy import save_file

    metadata = {"format": "pt", "note": 'größer "x"\n'}
    save_file({"x": np.ones(2, "f4")}, folder / "t", metadata)
    source = "kernel k(inout x: f32[2]) { x = x + x }"
    for output, expected in (("other", None), ("./t", metadata)):
        stc("run", "-", "--input=t", "-o", output, source=source, cwd=folder)
        with safe_open(folder / output, "np") as file:
            assert (file.metadata(), file.get_tensor("x").tolist()) == (expected, [2, 2])


# Runs a shell command, once, just before the program's first such call on a path with that text.
HOOK = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void hook(const char* call, const char* path) {
  if (!getenv("LD_PRELOAD") || strcmp(call, getenv("CALL")) || !strstr(path, getenv("AT"))) return;
  unsetenv("LD_PRELOAD");
  if (pclose(popen(getenv("COMMAND"), "w")) != 0) abort();  // system() would ignore SIGINT.
}
int rename(const char* from, const char* to) {
  hook("rename", to);
  return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
}
FILE* fopen(const char* path, const char* mode) {
  FILE* file = ((FILE* (*)(const char*, const char*))dlsym(RTLD_NEXT, "fopen"))(path, mode);
  hook("fopen", path);
  return file;
}
"""


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    build = tmp_path_factory.mktemp("hook")
    (build / "hook.c").write_text(HOOK)
    tool("cc", "-shared", "-fPIC", build / "hook.c", "-o", build / "hook.so")

    def run(folder, arguments, call, at, command, **options):
        settings = {"CALL": call, "AT": at, "COMMAND": command, "TMPDIR": str(folder)}
        settings |= {"LD_PRELOAD": str(build / "hook.so"), "STC": str(STC)}
        return subprocess.run([STC, *arguments], cwd=folder, env=os.environ | settings, **options)

    return run


def symbol_is_in_code(folder):
    (launch,) = json.loads((folder / "out.json").read_text())["kernels"][0]["launches"]
    return launch["symbol"].encode() in (folder / "out").read_bytes()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    ("call", "at", "is_written"),
    [("rename", "/stc-", False), ("fopen", ".stc-", False), ("rename", "out.json", True)],
    ids=["linking", "writing", "between the renames"],
)
def test_an_interrupt_leaves_the_old_files_or_the_new(folder, hooked, name, call, at, is_written):
    flags = ["copy.st", "--target=gfx942", "-o", "out"]
    stc(*flags, "-DN=8", cwd=folder)
    before, number = contents(folder), getattr(signal, name)
    default = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    done = hooked(folder, flags, call, at, f"kill -{name[3:]} $PPID", preexec_fn=default)
    assert (done.returncode, contents(folder).keys()) == (-number, before.keys())
    assert (contents(folder) != before, symbol_is_in_code(folder)) == (is_written, True)


def test_an_ignored_signal_stays_ignored(folder, hooked):
    flags = ["copy.st", "--target=gfx942", "-o", "out"]
    nohup = lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)  # noqa: E731
    done = hooked(folder, flags, "fopen", ".stc-", "kill -HUP $PPID", preexec_fn=nohup)
    assert (done.returncode, symbol_is_in_code(folder)) == (0, True)


def test_a_compilation_in_the_middle_of_another_leaves_a_matching_pair(folder, hooked):
    flags = ["copy.st", "--target=sm_90", "-o", "out"]
    stc(*flags, cwd=folder)
    alone = contents(folder)
    rival = f'"$STC" {" ".join(flags)} -DN=8 && touch ran'
    assert hooked(folder, flags, "rename", "out.json", rival).returncode == 0
    assert contents(folder) == alone | {"ran": b""}
