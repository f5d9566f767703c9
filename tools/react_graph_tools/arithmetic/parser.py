"""Work out a list of tokens by recursive descent, one method for each level of precedence."""

import re
from collections import deque
from fractions import Fraction

from langchain_core.tools import ToolException

from react_graph_tools.arithmetic.operations import (
    CONSTANTS,
    FUNCTIONS,
    PREFIXES,
    PRODUCTS,
    SUFFIXES,
    SUMS,
    Function,
    power,
)
from react_graph_tools.arithmetic.tokens import Token, ambiguous
from react_graph_tools.arithmetic.values import apply, show

MAX_DEPTH = 50

_COMMA_ADVICE = "put a space after a comma between arguments, and no comma in a number"
_END = Token("")
_OPERAND_STARTS = {"(", "√", *CONSTANTS, *FUNCTIONS}
_SYMBOLS = {")", "^", ",", *SUMS, *PRODUCTS, *SUFFIXES, *_OPERAND_STARTS}


class Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = deque([*tokens, _END, _END])
        self.last = _END
        self.depth = 0

    def result(self) -> Fraction:
        value = self.sum()
        self.expect("")
        return value

    def sum(self) -> Fraction:
        total, is_share = self.product()
        while sign := self.take(*SUMS):
            term, is_percentage = self.product()
            # 200 + 10% is 220 on a desk calculator and 200.1 in a spreadsheet. They agree on 1.
            if is_percentage and not is_share and total != 1:
                a, b = show(total)[:20], show(term * 100)[:20]
                raise ambiguous(f"{a} {sign} {b}%", f"write {a} * (1 {sign} {b}%), or use /100")
            total, is_share = apply(SUMS[sign], total, term), is_percentage
        return total

    def product(self) -> tuple[Fraction, bool]:
        """The value, and whether it is nothing but a percentage."""
        value = self.signed()
        is_percentage, previous = self.last.text == "%", "*"
        while (symbol := self.take(*PRODUCTS)) or self.tokens[0].text in _OPERAND_STARTS:
            if not symbol and previous in ("/", "//", "mod"):
                raise ambiguous("a/b(c)", "write a/(b*c) or a/b*c")
            previous, is_percentage = symbol or "*", False
            value = apply(PRODUCTS[previous], value, self.signed())
        return value, is_percentage

    def signed(self) -> Fraction:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ToolException(f"The expression is nested too deeply: the limit is {MAX_DEPTH}.")
        if prefix := self.take(*PREFIXES):
            value = apply(PREFIXES[prefix], self.signed())
        else:
            value = self.operand()
            while suffix := self.take(*SUFFIXES):
                value = apply(SUFFIXES[suffix], value)
            if self.take("^"):
                value = apply(power, value, self.signed())
        self.depth -= 1
        return value

    def operand(self) -> Fraction:
        if self.tokens[0].is_number:
            self.last = self.tokens.popleft()
            return apply(self.last.value)
        if name := self.take(*CONSTANTS):
            return apply(CONSTANTS[name])
        if name := self.take(*FUNCTIONS):
            return self.call(name, FUNCTIONS[name])
        self.expect("(")
        value = self.sum()
        self.expect(")")
        return value

    def call(self, name: str, function: Function) -> Fraction:
        if not self.take("("):
            raise ToolException(f"{name} needs brackets, as in {name}(2).")
        if function.most > 1:
            self.settle_commas(function)
        arguments = [self.sum()]
        while function.most > 1 and self.take(","):
            if not self.last.spaced and re.match(r"0\d", group := self.tokens[0].text):
                raise ambiguous(f",{group}", _COMMA_ADVICE)
            arguments.append(self.sum())
        self.expect(")")
        if not function.fewest <= len(arguments) <= function.most:
            raise ToolException(f"{name} cannot take {len(arguments)} argument(s).")
        return apply(function.run, *arguments)

    def settle_commas(self, function: Function) -> None:
        """Decide whether the comma in a call such as max(100,250) parts two arguments."""
        own, depth = {}, 0
        for place, token in enumerate(self.tokens):
            depth += (token.text == "(") - (token.text == ")")
            if depth < 0:
                break
            if depth == 0 and "," in token.text:
                own[place] = token
        if any(token.text == "," and token.spaced for token in own.values()):
            return  # The writer parts arguments with ", ", so a bare comma marks thousands.
        for place, token in reversed(own.items()):
            if not token.is_number:
                continue
            parts = token.text.split(",")
            wants_several = function.fewest > 1 or function.most > 2
            like_a_list = len(parts[0]) == 3 or (len(own) == 1 and len(parts) == 2)
            if not (wants_several and like_a_list):
                raise ambiguous(token.text, _COMMA_ADVICE)
            del self.tokens[place]
            for text in reversed(" , ".join(parts).split()):
                self.tokens.insert(place, Token(text, is_number=text != ","))

    def take(self, *wanted: str) -> str:
        if self.tokens[0].text not in wanted:
            return ""
        self.last = self.tokens.popleft()
        return self.last.text

    def expect(self, wanted: str) -> None:
        if self.tokens[0].text != wanted:
            raise self.fault(wanted)
        self.take(wanted)

    def fault(self, wanted: str) -> ToolException:
        found, following = self.tokens[0], self.tokens[1]
        if found is _END:
            missing = "A closing bracket" if wanted == ")" else "A number"
            return ToolException(f"{missing} is missing at the end of the expression.")
        if found.text == "," and self.last.is_number and following.is_number:
            return ambiguous(
                f"{self.last.text},{following.text}",
                "use a point for decimals, and commas only in groups of three as in 1,250.5",
            )
        if found.is_number:
            return ambiguous(f"{self.last.text} {found.text}", "join them or add an operator")
        if found.text in _SYMBOLS:
            return ToolException(f"{found.text!r} is out of place.")
        return ToolException(
            f"{found.text[:40]!r} is unknown. Use only numbers, + - * / ^ % and functions "
            "such as sqrt."
        )
