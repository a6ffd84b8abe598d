"""Follows each page of the manual from top to bottom, in an empty folder.

docs/extending.md says what happens to each kind of fenced block.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.command import ROOT, STC, stc

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
ONLY_SHOWN = ("text", "c", "cpp", "cmake")
# Python cannot load a sanitized library.
SANITIZED = "STC_SANITIZED" in os.environ


@dataclass
class Block:
    line: int
    language: str
    is_manual: bool
    text: str

    @property
    def file_name(self):
        comment = re.match(r"(?:#|//) ([\w-]+\.\w+)\n", self.text)
        return comment and comment[1]


def blocks_of(page):
    for fence in re.finditer(r"^( *)```(\w*)( manual)?\n(.*?)^\1```$", page, re.M | re.S):
        text = re.sub(f"^{fence[1]}", "", fence[4], flags=re.M)
        yield Block(page.count("\n", 0, fence.start()) + 1, fence[2], bool(fence[3]), text)


def matches(expected, printed):
    parts = re.split(r"^ *\.\.\.\n|\.\.\.", expected, flags=re.M)
    return re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S)


class Reader:
    def __init__(self, folder):
        self.folder, self.script = folder, ""
        (folder / "examples").symlink_to(ROOT / "examples")
        self.environment = os.environ | {
            "PATH": f"{STC.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(STC.parent.parent / "python"),
            "STC_CACHE_DIR": str(folder / ".cache"),
        }

    def shell(self, command, given=""):
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            input=given,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def succeed(self, command, given=""):
        done = self.shell(command, given)
        assert done.returncode == 0, done.stdout

    def console(self, text):
        before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", text, flags=re.M)
        assert steps and not before, "a console block starts with '$ '"
        for command, expected in zip(steps[::2], steps[1::2], strict=True):
            done = self.shell(command)
            assert matches(expected, done.stdout), f"{command} printed:\n{done.stdout}"
            fails = "error:" in expected or '"severity":"error"' in expected
            assert (done.returncode != 0) == fails, f"{command}: wrong status"

    def python(self, block):
        """The page's blocks make one script, whose line numbers are the page's."""
        self.script += "\n" * (block.line - self.script.count("\n")) + block.text

    def follow(self, block):
        if block.file_name:
            (self.folder / block.file_name).write_text(block.text)
        if block.is_manual or block.language in ONLY_SHOWN:
            return
        match block.language:
            case "st":
                for target in ("gfx942", "sm_90"):
                    flags = (f"--target={target}", "-o", os.devnull)
                    stc("-", *flags, source=block.text, cwd=self.folder)
            case "stir":
                stc("opt", "-", source=block.text)
            case "json":
                json.loads(block.text)
            case "console":
                self.console(block.text)
            case "sh":
                self.succeed(block.text)
            case "python" if not block.file_name:
                self.python(block)
            case other:
                assert other == "python", f"the block has the unknown language '{other}'"

    def read(self, page):
        for block in blocks_of(page):
            try:
                self.follow(block)
            except Exception as error:
                error.add_note(f"in the block at line {block.line}")
                raise
        if self.script and not SANITIZED:
            self.succeed("python -", re.sub(r"""(["'])cuda\1""", '"cpu"', self.script))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_snippets_run(page, tmp_path):
    Reader(tmp_path).read(page.read_text())


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("", "no language"),
        ("st", "kernel k() { return y }"),
        ("stir", "stir 1 kernel"),
        ("json", "{"),
        ("sh", "false\ntrue"),
        ("console", "$ echo a b\na ... c"),
        ("console", "$ false"),
        ("console", "$ echo error:\nerror:"),
        pytest.param(
            "python", "assert False", marks=pytest.mark.skipif(SANITIZED, reason="no Python")
        ),
    ],
)
def test_a_wrong_snippet_is_noticed(language, text, tmp_path):
    with pytest.raises((AssertionError, ValueError)):
        Reader(tmp_path).read(f"```{language}\n{text}\n```\n")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), f"there is no {name}"
        assert not anchor or anchor in anchors_of(target), f"{target.name} has no #{anchor}"
