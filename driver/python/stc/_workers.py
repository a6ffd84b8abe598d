"""Processes of `stc run --calls`, each of which keeps one kernel loaded for calls on the CPU."""

import atexit
import contextlib
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence

from stc._program import Program

# The one that has waited longest makes room for another.
MOST_IDLE = 16

Key = tuple[Program, tuple[str, ...]]


class Worker:
    """It ends when it finds its pipe closed, so it outlives this process by one call at most."""

    def __init__(self, program: Program, flags: Sequence[str]) -> None:
        self._program = program
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        theirs, ours = os.pipe()
        self._calls = os.fdopen(ours, "wb", buffering=0)
        with tempfile.TemporaryFile() as source, os.fdopen(theirs, "rb"):
            source.write(program.text)
            source.seek(0)
            self._process = subprocess.Popen(
                program.command(["run"], *flags, f"--calls=/dev/fd/{theirs}"),
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                cwd=program.working_folder(),
                pass_fds=[theirs],
            )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, inputs: Sequence[str], output: str) -> None:
        """After an exception it is of no further use."""
        assert self._process.stdout
        line = json.dumps({"inputs": inputs, "output": output}) + "\n"
        with contextlib.suppress(BrokenPipeError):  # It has then said why.
            self._calls.write(line.encode())
        if not self._process.stdout.readline():
            status = self._process.wait()
            self._errors.seek(0)
            self._program.check(status or -1, self._errors.read())

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._calls.close()
        self._errors.close()


idle: list[tuple[Key, Worker]] = []
lock = threading.Lock()


def take(key: Key) -> Worker:
    with lock:
        found = next((entry for entry in idle if entry[0] == key), None)
        if found:
            idle.remove(found)
    if found and found[1].is_alive():
        return found[1]
    if found:
        found[1].close()
    return Worker(*key)


def run(program: Program, flags: Sequence[str], inputs: Sequence[str], output: str) -> None:
    key = program, tuple(flags)
    worker = take(key)
    try:
        worker.call(inputs, output)
    except BaseException:
        worker.close()
        raise
    with lock:
        idle.append((key, worker))
        if len(idle) > MOST_IDLE:
            idle.pop(0)[1].close()


def close_all() -> None:
    with lock:
        while idle:
            idle.pop()[1].close()


def forget_all() -> None:
    """A forked child must not talk to its parent's workers."""
    global lock
    lock = threading.Lock()
    idle.clear()


atexit.register(close_all)
os.register_at_fork(after_in_child=forget_all)
