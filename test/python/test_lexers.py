"""The grammars for editors, through the Pygments lexers that are made from them."""

import re

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String, Whitespace
from stc.lexers import IrLexer, SourceLexer
from support.command import ROOT, stc

EXAMPLES = sorted(ROOT.glob("examples/**/*.st"))


def tokens(lexer, text):
    found = list(lexer().get_tokens(text))
    assert "".join(word for _, word in found).strip() == text.strip()
    return [(kind, word.strip()) for kind, word in found if kind != Whitespace]


def words(kind, found):
    return [word for other, word in found if other == kind]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_and_its_ir_have_no_unknown_text(path):
    source = path.read_text()
    found = tokens(SourceLexer, source)
    assert not words(Error, found)
    assert words(Name.Function, found) == re.findall(r"^(?:kernel|fn|fused fn) (\w+)", source, re.M)
    if "\nkernel" in source:
        ir = stc(path, "--target=gfx942", "--emit=ir", "-o-").stdout
        found = tokens(IrLexer, ir)
        assert not words(Error, found)
        assert words(Name.Function, found) == re.findall(r"^kernel (\w+)", ir, re.M)
        assert not [word for word in words(Comment, found) if not word.startswith("@")]


@pytest.mark.parametrize("lexer", [SourceLexer, IrLexer])
def test_every_type_is_one(lexer):
    names = re.findall(r'^  \w+[({]\w+, +"(\w+)"', (ROOT / "ir/element.cpp").read_text(), re.M)
    assert {"f32", "u6", "nvfp4"} < set(names)
    assert words(Keyword.Type, tokens(lexer, " ".join([*names, "f31", "i32x"]))) == names


def test_a_word_of_the_source_is_known_by_its_place():
    found = tokens(SourceLexer, "for i in 0..N // 2 { kernel = f(1e-6, '#') } # fn g(")
    assert words(Keyword, found) == ["for", "in"]
    assert words(Number, found) == ["0", "2", "1e-6"]
    assert words(Operator, found) == ["..", "//", "="]
    assert words(Name, found) == ["i", "N", "kernel"]
    assert (words(String, found), words(Comment, found)) == (["'#'"], ["# fn g("])


def test_two_slashes_divide_in_a_size_of_the_ir():
    text = 'require K // 2 >= 1, "a"\n%0 = size K // 4 : i64 // one\n%1 = iota : i32[K // 8] // two'
    found = tokens(IrLexer, text)
    assert words(Comment, found) == ["// one", "// two"]
    assert words(Operator, found).count("//") == 3
