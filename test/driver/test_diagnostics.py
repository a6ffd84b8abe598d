"""`--diagnostics=json`."""

import json
import re

import pytest
from support.command import ROOT, stc

KERNEL = "kernel k(x: f32[N]) -> (y: f32[N]) {{\n  {}\n}}\n"


def diagnostics(*arguments, status=1, **options):
    done = stc(*arguments, "--diagnostics=json", status=status, **options)
    return [json.loads(line) for line in done.stderr.splitlines()]


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def test_an_error_has_its_place_and_its_fix(tmp_path):
    (tmp_path / 'a "b".st').write_text(KERNEL.format("return sqrtt(x)"))
    assert diagnostics("opt", 'a "b".st', cwd=tmp_path) == [
        {
            "file": 'a "b".st',
            "range": span(1, 9, 14),
            "severity": "error",
            "code": "name",
            "message": "unknown function 'sqrtt'",
            "fix": "did you mean 'sqrt'?",
        }
    ]


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_columns_count_as_an_editor_does(tmp_path, start, newline):
    line = 'kernel k() -> (y: f32) { s = "é😀"; return z }'
    (tmp_path / "k.st").write_text(start + line + "\n", newline=newline)
    (found,) = diagnostics("opt", tmp_path / "k.st")
    column = len(line[: line.index("z")].encode("utf-16-le")) // 2
    assert found["range"] == span(0, column, column + 1)


def test_an_error_in_an_imported_file_names_that_file(tmp_path):
    (tmp_path / "lib.st").write_text("\n\nfn f(x) { return x + i32(x) }\n")
    (tmp_path / "k.st").write_text('import "lib.st"\n' + KERNEL.format("return f(x)"))
    error, note = diagnostics("opt", "k.st", cwd=tmp_path)
    assert (error["file"], error["range"]["start"]["line"]) == ("lib.st", 2)
    assert (note["file"], note["severity"], note["fix"]) == ("k.st", "note", None)


SLOW = "for i in 0..N { x = cumsum(x, axis=0) }; return x"
CODES = {
    "syntax": (KERNEL.format("return x +"), 1),
    "name": (KERNEL.format("return z"), 1),
    "type": (KERNEL.format("return i32(x)"), 1),
    "import": ('import "absent.st"', 1),
    "limit": (KERNEL.format("return " + "(" * 2000 + "x" + ")" * 2000), 1),
    "ir": ("stir 1\nkernel", 1),
    "slow": (KERNEL.format(SLOW), 0),
}


@pytest.mark.parametrize("code", CODES)
def test_each_kind_has_its_code(code):
    source, status = CODES[code]
    found = diagnostics("-", "--target=sm_90", "-o-", source=source, status=status)
    assert found[0]["code"] == code


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [(["k.st", "--target=nothing"], 2, "usage"), (["opt", "absent.st"], 1, "other")],
)
def test_an_error_outside_the_text_has_no_range(arguments, status, code):
    (found,) = diagnostics(*arguments, status=status)
    assert (found["file"], found["range"], found["code"]) == (None, None, code)


def test_the_manual_lists_the_codes():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/editors.md").read_text(), re.M)
    assert set(listed) >= {*CODES, "usage", "other"}
