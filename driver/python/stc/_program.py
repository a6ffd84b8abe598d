"""A source with its options. The `stc` program compiles it, in a process of its own."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from stc import _cache
from stc._errors import CompileError, Error, InternalError, warn_caller

STC = Path(__file__).parent / "bin" / "stc"
FAILURE, WRONG_USAGE = 1, 2  # Its exit statuses


@dataclass(frozen=True)
class Compiled:
    manifest: bytes
    code: bytes


def version() -> str:
    return subprocess.check_output([STC, "--version"], text=True).split()[1]


def prerequisites(rule: bytes) -> list[str]:
    """Of a depfile, which has one on each line after the first."""
    lines = os.fsdecode(rule).removesuffix("\n").split(" \\\n  ")[1:]
    return [unescaped(line) for line in lines]


def unescaped(name: str) -> str:
    """Undoes what depfile.cpp does."""
    name = re.sub(r"\$\$|\$\(strip (\\;|=)\)", lambda match: match[1] or "$", name)
    return re.sub(r"(\\*)\1\\?(?=[ \t#:\[|;]|\Z)", r"\1", name)


@dataclass(frozen=True, eq=False)
class Program:
    """No two are equal, since the files that they read may have changed in between."""

    text: bytes
    name: str
    folder: Path  # What `import` and `load(...)` are relative to
    flags: tuple[str, ...]

    def command(self, words: list[str], *arguments: str) -> list[str]:
        """It takes the source on its standard input."""
        return [str(STC), *words, "-", *self.flags, *arguments]

    def working_folder(self) -> Path:
        """If the folder is gone, one where `import` and `load` find nothing."""
        return self.folder if self.folder.is_dir() else STC.parent

    def check(self, status: int, errors: bytes, failure: type[Error] = Error) -> str:
        """Raises what the command's exit status stands for, or else returns the warnings."""
        printed = errors.decode(errors="replace").strip()
        printed = re.sub(r"^<stdin>(?=:)", lambda _: self.name, printed, flags=re.M)
        if status == FAILURE:
            raise failure(printed)
        if status == WRONG_USAGE:
            raise ValueError(printed.removeprefix("stc: error: "))
        if status:
            raise InternalError(printed or f"stc ended with status {status}")
        return printed

    def interface(self) -> bytes:
        """The manifest without its launches."""
        return self._compile("--emit=interface")["out"]

    def compile(self, target: str) -> Compiled:
        files = self._compile(f"--target={target}")
        return Compiled(files["out.json"], files["out"])

    def _compile(self, flag: str) -> _cache.Files:
        key = [_cache.stamp(STC), self.text.hex(), self.name, self.flags, flag]
        entry = _cache.entry_for(key)
        if (files := _cache.read(entry, self.folder)) is None:
            before = self._stamp_inputs()
            files, inputs = self._build(flag)
            _cache.write(entry, files, self.folder, inputs, before)
        if files["warnings"]:
            warn_caller(files["warnings"].decode())
        return files

    def _stamp_inputs(self) -> _cache.Stamps:
        """Only the compiler knows which files a program reads, and its interface is quick to make.

        Comparing their times with the clock would miss a link or a folder that is swapped.
        """
        reads_files = b"load" in self.text or b"import" in self.text
        inputs = self._build("--emit=interface")[1] if reads_files else []
        try:
            return _cache.stamps(self.folder, inputs)
        except OSError:
            return {}  # One has just gone, which the compiler reports better.

    def _build(self, flag: str) -> tuple[_cache.Files, list[str]]:
        """With the names of the files that it loaded."""
        with tempfile.TemporaryDirectory() as scratch:
            outputs = (f"--output={scratch}/out", f"--depfile={scratch}/rule")
            done = subprocess.run(
                self.command([], flag, *outputs),
                input=self.text,
                cwd=self.working_folder(),
                capture_output=True,
            )
            printed = self.check(done.returncode, done.stderr, CompileError)
            files = {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
        inputs = prerequisites(files.pop("rule"))
        return {**files, "warnings": printed.encode()}, inputs
