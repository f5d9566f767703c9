"""A small GBNF matcher. The integration tests hold it against what llama.cpp writes."""

import re
from functools import cache

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|[a-zA-Z0-9-]+|\S')
_ESCAPE = re.compile(r"\\(x..|u....|U........|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


def matches(grammar, text):
    rules = _rules(grammar)

    @cache
    def rule_ends(name, start):
        return ends(rules[name], {start})

    def ends(node, starts):
        match node:
            case ("rule", name):
                return {end for start in starts for end in rule_ends(name, start)}
            case ("any", options):
                return {end for option in options for end in ends(option, starts)}
            case ("all", parts):
                for part in parts:
                    starts = starts and ends(part, starts)
                return starts
            case ("repeat", *repeat):
                return _repeat(ends, starts, *repeat)
        return {found.end() for start in starts if (found := node.match(text, start))}

    return len(text) in rule_ends("root", 0)


def _repeat(ends, starts, part, least, most):
    reached, count = set(starts) if least == 0 else set(), 0
    while starts and count != most:
        starts, count = ends(part, starts), count + 1
        if count >= least:
            reached |= starts
    return reached


@cache
def _rules(grammar):
    lines = [line.split(" ::= ", 1) for line in grammar.split("\n") if line]
    names = {name for name, _ in lines}
    assert len(names) == len(lines), "a rule is defined twice"
    return {name: _options([")", *reversed(_TOKEN.findall(body))], names) for name, body in lines}


def _options(tokens, names):
    options = [[]]
    while (token := tokens.pop()) != ")":
        parts = options[-1]
        if token == "|":
            options.append([])
        elif token in _COUNTS or token[0] == "{":
            parts.append(("repeat", parts.pop(), *_counts(token)))
        else:
            parts.append(_options(tokens, names) if token == "(" else _atom(token, names))
    return "any", [("all", parts) for parts in options]


def _counts(token):
    if token in _COUNTS:
        return _COUNTS[token]
    numbers = token[1:-1].split(",")
    return int(numbers[0]), int(numbers[-1]) if numbers[-1] else None


def _atom(token, names):
    if token[0] == "[":
        return re.compile(token)
    if token[0] == '"':
        return re.compile(re.escape(_ESCAPE.sub(_unescape, token[1:-1])))
    assert token in names, f"{token} is not defined"
    return "rule", token


def _unescape(found):
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)
