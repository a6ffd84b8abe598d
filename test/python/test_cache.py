"""The Python package's cache of compilations."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stc
from stc._program import Program, prerequisites
from support.command import stc as stc_command

SOURCE = "const C = 2\nkernel k(x: f32[N]) -> (y: f32[N]) { return x * C }"


@pytest.fixture
def compilations(monkeypatch):
    """Grows each time that the stc program is started."""
    started, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: started.append(a) or run(*a, **k))
    return started


def test_only_the_same_source_and_options_hit(compilations):
    for _ in range(2):
        stc.compile(SOURCE, "sm_90")
        stc.compile(SOURCE, "sm_80")
        stc.compile(SOURCE, "sm_90", defines={"C": 3})
        stc.compile(SOURCE, "sm_90", numerics="strict")
        stc.compile(SOURCE.replace("*", "+"), "sm_90")
        assert len(compilations) == 5


def test_a_loaded_file_that_changes_is_read_again(tmp_path, compilations):
    folder = tmp_path / "a $b #c"
    folder.mkdir()
    source = b'kernel k() -> (y: i32[1]) { return load("a $b #c/w.npy", "w") }'
    program = Program(source, "k.st", tmp_path, ())
    for value, count in ((1234567, 1), (7654321, 2)):
        np.save(folder / "new.npy", np.array([value], "i4"))
        (folder / "new.npy").replace(folder / "w.npy")
        assert str(value).encode() in program.compile("sm_90").code
        program.compile("sm_90")
        assert sum("--target=sm_90" in command for (command,) in compilations) == count


def test_any_name_is_read_back_from_a_depfile(tmp_path):
    names = [f"{a}{b}{a}" for a in "\\$=x" for b in " \t#:[|;=%$\\"] + ["$(strip =)", "\\\\ \\\\"]
    for name in names:
        (tmp_path / name).write_text(SOURCE)
        done = stc_command(name, "--emit=interface", "-oout", "--depfile=-", cwd=tmp_path)
        assert prerequisites(done.stdout.encode()) == [name]


@pytest.mark.parametrize("swapped", ["now/w.npy", "now"])
def test_a_file_replaced_during_a_compilation_is_read_again(tmp_path, cache, monkeypatch, swapped):
    for name, value in (("now", 1234567), ("next", 7654321)):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "w.npy", np.array([value], "i4"))
    source = b'kernel k() -> (y: i32[1]) { return load("now/w.npy", "w") }'
    program, run = Program(source, "k.st", tmp_path, ()), subprocess.run

    def run_then_swap(command, **options):
        done = run(command, **options)
        if "--target=sm_90" in command:
            (tmp_path / swapped).rename(tmp_path / "old")
            (tmp_path / swapped.replace("now", "next")).rename(tmp_path / swapped)
        return done

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", run_then_swap)
        assert b"1234567" in program.compile("sm_90").code
    assert not cache.exists()
    assert b"7654321" in program.compile("sm_90").code


def test_a_damaged_entry_is_replaced(cache, compilations):
    program = Program(SOURCE.encode(), "k.st", Path.cwd(), ())
    good = program.compile("sm_90")
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-30], whole.replace(b".entry", b".exit_")):
        entry.write_bytes(damaged)
        assert program.compile("sm_90") == good == program.compile("sm_90")
    assert len(compilations) == 4


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("not a folder")
    assert stc.compile(SOURCE)(np.ones(1, "f4")) == 2


def test_processes_share_it(cache, compilations):
    script = f"import stc; stc.compile({SOURCE!r}, 'gfx942')"
    environment = os.environ | {"PYTHONPATH": str(Path(stc.__file__).parents[1])}
    racers = [subprocess.Popen([sys.executable, "-c", script], env=environment) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    stc.compile(SOURCE, "gfx942")
    assert (len(list(cache.iterdir())), compilations) == (1, [])


def test_a_changed_import_is_compiled_again(tmp_path, cache):
    (tmp_path / "k.st").write_text('import "n.st"\nkernel k() -> (y: i32[N]) { return iota(N) }')
    for length in (2, 3):
        (tmp_path / "n.st").write_text(f"const N = {length}")
        assert stc.compile(tmp_path / "k.st")().tolist() == [*range(length)]
        assert len(list(cache.iterdir())) == 1
