"""Pygments lexers, made from the TextMate grammars so that the two cannot differ."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pygments import token
from pygments.lexer import RegexLexer, bygroups

GRAMMARS = Path(__file__).parent / "share" / "stc" / "editors"

# The first that a scope starts with.
TOKENS = {
    "comment": token.Comment,
    "constant.language": token.Keyword.Constant,
    "constant.numeric": token.Number,
    "entity.name.function": token.Name.Function,
    "keyword.operator": token.Operator,
    "keyword": token.Keyword,
    "punctuation": token.Punctuation,
    "storage": token.Keyword.Declaration,
    "string": token.String,
    "support.function": token.Name.Builtin,
    "support.type": token.Keyword.Type,
    "variable.parameter": token.Name.Variable,
    "variable": token.Name,
}


def token_of(rule: dict[str, Any]) -> Any:
    return next(kind for scope, kind in TOKENS.items() if rule["name"].startswith(scope))


def states_of(file: str) -> dict[str, list[Any]]:
    grammar = json.loads((GRAMMARS / file).read_bytes())
    states: dict[str, list[Any]] = {}

    def rules_of(rule: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        if "include" in rule:
            yield from rules_of(grammar["repository"][rule["include"].removeprefix("#")])
        elif "begin" in rule:
            kind = token_of((rule.get("beginCaptures") or rule["captures"])["0"])
            if rule["begin"] not in states:
                inside = states[rule["begin"]] = [(rule["end"], kind, "#pop")]
                inside += rules_of({"patterns": rule["patterns"]})
            yield rule["begin"], kind, rule["begin"]
        elif "captures" in rule:
            yield rule["match"], bygroups(*map(token_of, rule["captures"].values()))
        elif "match" in rule:
            yield rule["match"], token_of(rule)
        else:
            for part in rule["patterns"]:
                yield from rules_of(part)
            yield r"\s", token.Whitespace

    states["root"] = list(rules_of(grammar))
    return states


class SourceLexer(RegexLexer):  # type: ignore[misc]
    # Pygments gives the alias `st` to Smalltalk.
    name, aliases, filenames, priority = "stc", ["stc"], ["*.st"], 1
    tokens = states_of("st.tmLanguage.json")


class IrLexer(RegexLexer):  # type: ignore[misc]
    name, aliases, filenames = "stc IR", ["stir"], ["*.stir"]
    tokens = states_of("stir.tmLanguage.json")
