"""Compilations on disk. An entry is one zip file, renamed into place, so it needs no lock."""

import contextlib
import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

Files = dict[str, bytes]
Stamps = dict[str, list[int]]


def stamp(path: Path) -> list[int]:
    """Changes when the file does. Its contents may be gigabytes of weights."""
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def stamps(folder: Path, names: Iterable[str]) -> Stamps:
    return {name: stamp(folder / name) for name in names}


def digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


def entry_for(key: object) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("STC_CACHE_DIR") or Path(home, "stc"), f"{digest(key)}.zip")


def read(entry: Path, folder: Path) -> Files | None:
    """None if it is missing or damaged, or one of its inputs, relative to `folder`, has changed."""
    try:
        with zipfile.ZipFile(entry) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        inputs = json.loads(files.pop("inputs"))
        return files if stamps(folder, inputs) == inputs else None
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        return None


def write(entry: Path, files: Files, folder: Path, inputs: Iterable[str], before: Stamps) -> None:
    """Only if the inputs are as they were `before` the compilation. A failure costs only time."""
    with contextlib.suppress(OSError):
        if stamps(folder, inputs) != before:
            return
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            with zipfile.ZipFile(Path(scratch, "entry"), "w") as archive:
                for name, data in {**files, "inputs": json.dumps(before).encode()}.items():
                    archive.writestr(name, data)
            os.replace(Path(scratch, "entry"), entry)
