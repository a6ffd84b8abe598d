#!/usr/bin/env python3
"""Checks and times the cases and the examples on this machine's GPU. See docs/gpu.md."""

import argparse
import importlib.util
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import tensors
from support.cases import load_cases
from support.command import LIMIT, MODES, ROOT, STC, device_flags, stc

from gpu.callers import check_header, check_torch
from gpu.results import Results, Times
from gpu.rows import Row, all_rows, examples

STEPS = ("examples", "cases", "callers", "times", "peers")
# Of the time, if timing follows.
SHARE_FOR_CHECKS = 0.5

# Returns something true, or raises AssertionError, to say what is wrong.
Check = Callable[[], object]


def unpack_program() -> None:
    if STC.exists():
        return
    packed = STC.with_suffix(".xz")
    if not packed.exists():
        sys.exit(f"there is no {STC}: run ./dev build")
    unfinished = STC.with_suffix(".part")
    unfinished.write_bytes(lzma.decompress(packed.read_bytes()))
    unfinished.chmod(0o755)
    unfinished.rename(STC)


def require_device(on: str) -> None:
    """One clear message, rather than one for each check."""
    source = "kernel k() -> (y: i32[1]) { return iota(1) }"
    if (done := stc("run", "-", *device_flags(on), source=source, status=None)).returncode:
        sys.exit(done.stderr.strip() or f"stc ended with status {done.returncode}")


class Run:
    """Every kernel runs in a process of its own, which is killed if it hangs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.on, self.results = arguments, arguments.on, Results()

    def attempt(self, name: str, check: Check) -> None:
        try:
            problem = str(check() or "")
        except AssertionError as error:
            problem = str(error).strip()
        except subprocess.TimeoutExpired as error:
            if LIMIT.is_over():
                return self.results.left_out.append(name)
            problem = f"no answer in {error.timeout:.0f} seconds"
        if problem:
            self.results.failures[name] = problem
            print(f"FAILED {name}: {problem}", flush=True)
        else:
            self.results.passed += 1

    def save(self) -> None:
        if out := self.arguments.out:
            out.mkdir(parents=True, exist_ok=True)
            (out / "results.json").write_text(json.dumps(asdict(self.results), indent=2) + "\n")
            (out / "table.md").write_text(self.results.table())

    def check_example(self, name: str, mode: str) -> None:
        stc("check", Row(name).path, f"--numerics={mode}", *device_flags(self.on))

    def checks(self) -> Iterator[tuple[str, Check]]:
        steps, only = self.arguments.steps, self.arguments.only
        if "callers" in steps and self.on.startswith("gpu"):
            yield from self.caller_checks()
        for mode in MODES:
            for name in examples() if "examples" in steps else []:
                if re.search(only, name):
                    yield f"{name} [{mode}]", partial(self.check_example, name, mode)
            for case in load_cases(ROOT / "test" / "exec") if "cases" in steps else []:
                if re.search(only, case.name) and mode in case.modes():
                    yield f"{case.name} [{mode}]", partial(case.differences, self.on, mode)

    def call_from_c(self) -> str:
        source = "kernel k(x: f32[4]) -> (y: f32[4]) { return x }"
        report = stc("bench", "-", *device_flags(self.on), source=source).stdout
        return check_header(re.findall(r"\((\w+)\)\n", report)[0])

    def caller_checks(self) -> Iterator[tuple[str, Check]]:
        if shutil.which("cc"):
            yield "a call from C", self.call_from_c
        else:
            self.results.notes.append("no call was made from C: there is no cc")
        if all(map(importlib.util.find_spec, ("torch", "tvm_ffi"))):
            yield "a call from PyTorch", check_torch
        else:
            self.results.notes.append("no call was made from PyTorch: it needs apache-tvm-ffi too")

    def time_row(self, row: Row) -> None:
        flags = [f"-D{name}={size}" for name, size in row.sizes.items()]
        with tempfile.NamedTemporaryFile() as given:
            if indices := row.indices():
                tensors.save(Path(given.name), indices)
                flags += ["--input", given.name]
            report = stc("bench", row.path, *flags, *device_flags(self.on)).stdout
        for part in report.strip().split("\n\n"):
            heading = re.match(r"(\w+) on (.+ \(\w+\))(.*)", part)
            assert heading, part
            lines = {words[0]: words for words in map(str.split, part.splitlines()[1:])}
            sizes = {name: int(value) for name, value in re.findall(r"(\w+) = (\d+)", heading[3])}
            own, copy, rate = map(
                float, (lines["kernel"][1], lines["copy"][1], lines["kernel"][-1])
            )
            self.results.device = heading[2]
            times = Times(heading[1], row.sizes | sizes, row.goal, own, copy, rate)
            self.results.times.append(times)
            if row.goal and "peers" in self.arguments.steps:
                self.time_peers(times)

    def time_peers(self, times: Times) -> None:
        command = [sys.executable, "-m", "gpu.peers", times.kernel, json.dumps(times.sizes)]
        # A file keeps what was printed before a hang.
        with tempfile.TemporaryFile("w+") as log:
            try:
                status = subprocess.run(
                    command, cwd=ROOT / "test", stdout=log, stderr=log, timeout=LIMIT.left()
                ).returncode
                ending = f"status {status}" if status else ""
            except subprocess.TimeoutExpired:
                ending = "no answer in time"
            log.seek(0)
            output = log.read()
        for peer, value in re.findall(r"^peer (\w+): (.*)", output, re.M):
            if value.endswith(" us"):
                times.peers[peer] = min(float(value.split()[0]), times.peers.get(peer, 1e30))
            else:
                self.results.notes.append(f"{times.kernel} in {peer}: {value}")
        if ending:
            self.results.notes.append(f"{times.kernel}'s peers: {ending}: {output.strip()[-200:]}")

    def run(self) -> None:
        arguments, start = self.arguments, time.monotonic()
        times = "times" in arguments.steps
        if "peers" in arguments.steps and not importlib.util.find_spec("torch"):
            arguments.steps.remove("peers")
            self.results.notes.append("the peers were not timed: PyTorch is not installed")
        LIMIT.each = arguments.hang
        LIMIT.deadline = start + arguments.seconds * (SHARE_FOR_CHECKS if times else 1)
        with ThreadPoolExecutor(arguments.jobs) as pool:
            list(pool.map(lambda named: self.attempt(*named), self.checks()))
        self.save()
        LIMIT.deadline = start + arguments.seconds
        for row in all_rows() if times else []:
            if re.search(arguments.only, row.example):
                self.attempt(f"timing {row.example} {row.sizes}", partial(self.time_row, row))
                self.save()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", default=",".join(STEPS), help="default: %(default)s")
    parser.add_argument("--only", default="", metavar="REGEX", help="names of cases and examples")
    parser.add_argument(
        "--on", default="gpu", help="gpu, gpu:TARGET, sim:TARGET, ptx:TARGET or ref"
    )
    parser.add_argument(
        "--jobs", type=int, default=min(os.cpu_count() or 1, 16), help="checks at once"
    )
    parser.add_argument("--seconds", type=float, default=570, help="for the whole run")
    parser.add_argument(
        "--hang", type=float, default=120, help="seconds after which a process is killed"
    )
    parser.add_argument("--out", type=Path, help="a folder for results.json and table.md")
    arguments = parser.parse_args()
    arguments.steps = arguments.steps.split(",")
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step '{min(unknown)}'")
    if "peers" in arguments.steps and "times" not in arguments.steps:
        parser.error("the peers take their sizes from the step 'times'")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    unpack_program()
    require_device(arguments.on)
    run = Run(arguments)
    run.run()
    results = run.results
    for note in results.notes:
        print(f"note: {note}")
    if results.times:
        print(results.table())
    print(results.summary())
    return int(bool(results.failures) or not results.passed)


if __name__ == "__main__":
    sys.exit(main())
