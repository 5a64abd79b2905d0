"""This module parses a formula into a tree, and evaluates the tree. No text is ever executed."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.keys import require_known
from hamvlsi.models.values import MAX_MAGNITUDE

MAX_CHARACTERS = 50_000
MAX_DEPTH = 40  # of brackets, signs and powers within one another
NAME = r"[^\W\d²³⁴][^\W²³⁴]*(?:\[\d+\])?"
CALLS: dict[str, Callable[[Any], Any]] = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "exp": np.exp,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "sqrt": np.sqrt,
    "log": np.log,
    "abs": np.abs,
    "sign": np.sign,
    "step": lambda x: np.heaviside(x, 1),
}
_OPERATIONS: dict[str, Callable[..., Any]] = CALLS | {
    "sum": lambda *parts: reduce(np.add, parts),
    "product": lambda *parts: reduce(np.multiply, parts),
    "negative": np.negative,
    "reciprocal": np.reciprocal,
    "power": np.power,
}
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})|\*\*|\S"
)
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "--**")
_RAISED = {"²": 2.0, "³": 3.0, "⁴": 4.0}
_CONTEXT = 30  # characters that an error shows on each side of its place


@dataclass(frozen=True)
class Expression:
    """An expression is a number, a variable, or an operation on other expressions."""

    operation: str  # "number", "variable", or a key of _OPERATIONS
    parts: tuple["Expression", ...] = ()
    value: Any = None  # the number, or the variable's name
    span: tuple[int, int] = field(default=(0, 0), compare=False)  # its place in the text

    def __call__(self, **variables: Any) -> Any:
        if not self.parts:
            return variables[self.value] if self.operation == "variable" else self.value
        with np.errstate(all="ignore"):
            return _OPERATIONS[self.operation](*(part(**variables) for part in self.parts))

    def walk(self) -> Iterator["Expression"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def variables(self) -> set[str]:
        return {each.value for each in self.walk() if each.operation == "variable"}


class Typed(NamedTuple):
    """A typed formula is the user's text, with the key that it stands under."""

    key: str
    text: str

    def quoted(self, expression: Expression) -> str:
        words = " ".join(self.text[slice(*expression.span)].split())
        return words if len(words) <= 2 * _CONTEXT else f"{words[: 2 * _CONTEXT]}..."

    def error(self, span: tuple[int, int], fault: str) -> InputError:
        """An error that shows the text, and marks the place under it."""
        start, end = span[0], min(span[1], span[0] + _CONTEXT)
        first = max(0, start - _CONTEXT)
        shown = re.sub(r"\s", " ", self.text[first : end + _CONTEXT])
        marks = " " * (start - first) + "^" * max(1, end - start)
        return InputError(f"{self.key}, character {start + 1}: {fault}\n  {shown}\n  {marks}")


def parse(typed: Typed, variables: Collection[str], constants: Mapping[str, float]) -> Expression:
    """Parse a formula, and work out each part of it that holds no variable."""
    if len(typed.text) > MAX_CHARACTERS:
        raise InputError(
            f"{typed.key} has {len(typed.text):,} characters, and the limit for a formula is "
            f"{MAX_CHARACTERS:,}."
        )
    parser = _Parser(typed, variables, {"pi": math.pi, "π": math.pi, **constants})
    whole = parser.sum()
    if parser.next.text:
        raise parser.unexpected("an operator")
    return whole


def as_text(key: str, formula: Any) -> str:
    """A formula's text. A SymPy expression is printed, so that it is parsed like any other."""
    if isinstance(formula, str):
        return formula
    if not hasattr(formula, "free_symbols"):
        raise InputError(f"{key} is {formula!r}. Expected a formula in quotes, or one of SymPy's.")
    import sympy
    from sympy.core.function import AppliedUndef

    if formula.has(sympy.I):
        raise InputError(f"{key} holds the imaginary unit. It must be real.")
    # SymPy prints these as names that are the user's own here, and floats with too few digits.
    numbers = formula.atoms(sympy.Float, sympy.NumberSymbol)
    spelt = {each: sympy.Symbol(f"({float(each)!r})") for each in numbers}
    spelt |= {each: sympy.Symbol(each.name) for each in formula.atoms(AppliedUndef)}
    spelt |= {each: sympy.Function("step")(each.args[0]) for each in formula.atoms(sympy.Heaviside)}
    with sympy.evaluate(False):
        return re.sub(r"\bAbs\(", "abs(", sympy.sstr(formula.xreplace(spelt), order="none"))


class _Token(NamedTuple):
    kind: str | None  # "number" or "name"; None for any other mark
    text: str
    span: tuple[int, int]


class _Parser:
    """The parser descends from sums to products, signs, powers and single values."""

    def __init__(
        self, typed: Typed, variables: Collection[str], constants: Mapping[str, float]
    ) -> None:
        self.typed, self.variables, self.constants = typed, variables, constants
        matches = _TOKEN.finditer(typed.text.translate(_TYPESET))
        self.tokens = (_Token(each.lastgroup, each[0], each.span()) for each in matches)
        self.next, self.depth = _Token(None, "", (0, 0)), 0
        self.take()

    def take(self) -> _Token:
        taken, self.end = self.next, self.next.span[1]
        self.next = next(self.tokens, _Token(None, "", (self.end, self.end)))
        return taken

    def unexpected(self, wanted: str) -> InputError:
        found = repr(self.next.text[:_CONTEXT]) if self.next.text else "the end"
        beside = wanted != "a value" and (self.next.kind or self.next.text == "(")
        hint = " Write a product with *, as in 2*x." if beside else ""
        return self.typed.error(self.next.span, f"expected {wanted}, but found {found}.{hint}")

    def sum(self) -> Expression:
        return self._series("sum", self.product, "+", "-", "negative")

    def product(self) -> Expression:
        return self._series("product", self.signed, "*", "/", "reciprocal")

    def signed(self) -> Expression:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.typed.error(self.next.span, f"a formula may nest {MAX_DEPTH} deep at most.")
        start = self.next.span[0]
        if self.next.text in ("+", "-"):
            sign, found = self.take().text, self.signed()
            found = self._made("negative", start, found) if sign == "-" else found
        else:
            found = self.single()
            if power := self._exponent():
                found = self._made("power", start, found, power)
        self.depth -= 1
        return found

    def single(self) -> Expression:
        if self.next.text == "(":
            self.take()
            inside = self.sum()
            if self.next.text != ")":
                raise self.unexpected("')'")
            self.take()
            return inside
        if not self.next.kind:
            raise self.unexpected("a value")
        kind, word, span = self.take()
        if word in self.variables:
            return Expression("variable", value=word, span=span)
        if kind == "number" or word in self.constants:
            return self._number(float(word) if kind == "number" else self.constants[word], span)
        called = word in CALLS or self.next.text == "("
        try:
            known = CALLS if called else [*self.variables, *self.constants]
            require_known([word], known, "function" if called else "name")
        except InputError as error:
            raise self.typed.error(span, str(error)) from None
        power = self._exponent()  # as in sin^2(x)
        if self.next.text != "(" or (power and not (power.value or 0) > 0):
            raise self.typed.error(span, f"write this function as {word}(x), or {word}(x)^2.")
        call = self._made(word, span[0], self.single())
        return self._made("power", span[0], call, power) if power else call

    def _exponent(self) -> Expression | None:
        if self.next.text in _RAISED:
            _, digit, span = self.take()
            return self._number(_RAISED[digit], span)
        if self.next.text not in ("**", "^"):
            return None
        self.take()
        return self.signed()

    def _series(
        self, operation: str, part: Callable[[], Expression], plain: str, other: str, inverse: str
    ) -> Expression:
        start, parts = self.next.span[0], [part()]
        while self.next.text in (plain, other):
            mark, found = self.take(), part()
            parts.append(found if mark.text == plain else self._made(inverse, mark.span[0], found))
        return self._made(operation, start, *parts) if len(parts) > 1 else parts[0]

    def _made(self, operation: str, start: int, *parts: Expression) -> Expression:
        made = Expression(operation, parts, span=(start, self.end))
        constant = all(part.operation == "number" for part in parts)
        return self._number(float(made()), made.span) if constant else made

    def _number(self, value: float, span: tuple[int, int]) -> Expression:
        if not abs(value) <= MAX_MAGNITUDE:
            fault = f"this is not a real number of at most {MAX_MAGNITUDE:g} in size."
            raise self.typed.error(span, fault)
        return Expression("number", value=value, span=span)
