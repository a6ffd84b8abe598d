"""`import`, and indexes of sharded checkpoints: the files that lead to other files."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.command import stc

KERNEL = "kernel k(x: f32) -> (y: f32) { return scaled(x) }\n"


@pytest.fixture
def folder(tmp_path):
    """The program imports one file twice, which imports a third, which imports the program."""
    (tmp_path / "lib/deep").mkdir(parents=True)
    (tmp_path / "k.st").write_text(f'import "lib/a.st"\nimport "./lib/../lib/a.st"\n{KERNEL}')
    (tmp_path / "lib/a.st").write_bytes(
        b'\xef\xbb\xbfimport "deep/b.st"\r\nfn scaled(x) { return x * FACTOR + OFFSET[0] }\r\n'
        b"kernel k(x: f32) -> (other: f32) { return x }\r\n"
    )
    (tmp_path / "lib/deep/b.st").write_text(
        'import "../../k.st"\nconst FACTOR = 3\nconst OFFSET = load("w.npy", "w")\n'
    )
    np.save(tmp_path / "lib/deep/w.npy", np.ones(1, np.float32))
    return tmp_path


def result(*arguments, **options):
    return stc("run", *arguments, **options).stdout.split()[-1]


def test_paths_are_relative_to_the_file_that_has_them(folder):
    assert result(folder / "k.st", "--input", "x=2") == "7"
    assert result("../k.st", "--input", "x=2", "-D", "FACTOR=5", cwd=folder / "lib") == "11"


def test_the_depfile_follows_imports_and_no_output_replaces_one(folder):
    stc("k.st", "--emit=interface", "-o", "out", "--depfile=rule", cwd=folder)
    words = set((folder / "rule").read_text().split())
    assert {"k.st", "lib/a.st", "lib/deep/b.st", "lib/deep/w.npy"} <= words
    before = (folder / "lib/a.st").read_bytes()
    stc("k.st", "--emit=interface", "-o", "lib/a.st", cwd=folder, status=2)
    assert (folder / "lib/a.st").read_bytes() == before


def test_the_ir_has_the_places_of_the_programs_own_calls(folder):
    lines = stc("opt", "k.st", cwd=folder).stdout.splitlines()
    assert [line.split("@")[1] for line in lines if " mul " in line] == ["3:39"]


@pytest.fixture
def shards(tmp_path):
    places = {"a": "one.safetensors", "b": "two.safetensors"}
    for value, (name, file) in enumerate(places.items(), 2):
        save_file({name: np.full((), value, np.float32)}, tmp_path / file)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return tmp_path / "model.safetensors.index.json"


def test_an_index_stands_for_its_shards(shards):
    source = "kernel k(a: f32, x: f32) -> (y: f32) { return 10 * a + x }"
    assert result("-", "--input", shards, "--input", f"x={shards}:b", source=source) == "23"
    source = f'kernel k() -> (y: f32) {{ return load("{shards.name}", "b") }}'
    assert result("-", source=source, cwd=shards.parent) == "3"
    rule = stc("-", "--emit=interface", "-o", "k", "--depfile=-", source=source, cwd=shards.parent)
    assert "two.safetensors" in rule.stdout


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[1, 2", "it is no index"),
        ('{"hidden_size": 576}', "it is no index"),
        ('{"weight_map": {"a": 1}}', "names no safetensors file for 'a'"),
        ('{"weight_map": {"a": "model.safetensors.index.json"}}', "names no safetensors file"),
        ('{"weight_map": {"a": "three.safetensors"}}', "three.safetensors': No such file"),
        ('{"weight_map": {"a": "two.safetensors"}}', "two.safetensors' has no tensor 'a'"),
    ],
)
def test_a_bad_index_is_named(shards, text, cause):
    shards.write_text(text)
    assert (
        cause
        in stc(
            "run", "-", "--input", shards, source=KERNEL.replace("scaled", "abs"), status=1
        ).stderr
    )
