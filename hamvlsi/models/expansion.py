"""This module multiplies a Hamiltonian out into the terms that a chip can hold.

The result is a sum of kernels, each times one of SymPy's polynomials in the states. Its arithmetic
is exact, so terms that cancel leave nothing behind.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from sympy import QQ, Symbol, ring

from hamvlsi.errors import InputError
from hamvlsi.models.expression import Expression, Typed

MAX_DEGREE = 4
MAX_DRIVEN_DEGREE = 2  # of a term that varies in time
MAX_POWER = 16  # of a sine, a cosine or an exponential
MAX_PRODUCTS = 50_000  # of two terms, in the whole expansion
WAVE_PRODUCTS = 10  # a product of two sines or exponentials counts as this many
MAX_PHASE, MAX_EXPONENT = 10**6, 230  # of the constant in a function's argument
MAX_BITS = 10_000  # of an exact coefficient

Polynomial: TypeAlias = Any  # SymPy's PolyElement


class Kernel(NamedTuple):
    """A kernel is the factor of a term that is not multiplied out."""

    function: str  # "one", "sin", "cos", "exp", "power" or "time"
    argument: Any = None  # a linear polynomial; for "time", an expression in t
    degree: int = 0  # of a power


ONE = Kernel("one")
Expanded: TypeAlias = dict[Kernel, Polynomial]
# Twice a product of two waves is a wave of the sum and one of the difference, with these signs.
_WAVE_SUMS = {
    ("sin", "sin"): ("cos", -1, 1),
    ("sin", "cos"): ("sin", 1, 1),
    ("cos", "sin"): ("sin", 1, -1),
    ("cos", "cos"): ("cos", 1, 1),
}
_ALLOWED = (
    f"H may hold a polynomial of degree up to {MAX_DEGREE}, and sines, cosines and exponentials of "
    "linear combinations of the states."
)


class _UnbuildableError(Exception):
    """It carries the reason. The expression in which it arises gives the place."""


def expand(typed: Typed, expression: Expression, states: Sequence[str]) -> Expanded:
    return _Expander(typed, states).expanded(expression)


def degree(polynomial: Polynomial) -> int:
    return max(map(sum, polynomial), default=0)


class _Expander:
    def __init__(self, typed: Typed, states: Sequence[str]) -> None:
        self.ring, *generators = ring([Symbol(name) for name in states], QQ)
        self.typed, self.products = typed, 0
        self.states = dict(zip(states, generators, strict=True))

    def expanded(self, expression: Expression) -> Expanded:
        try:
            return self._expanded(expression)
        except _UnbuildableError as reason:
            fault = f"the term {self.typed.quoted(expression)} cannot be built: {reason}"
            raise self.typed.error(expression.span, fault) from None

    def _expanded(self, expression: Expression) -> Expanded:
        operation = expression.operation
        if operation == "number":
            return self._constant(expression.value)
        if not any(name in self.states for name in expression.variables):
            return self._of_time(expression)
        if operation == "variable":
            return {ONE: self.states[expression.value]}
        if operation == "power":
            return self._power(*expression.parts)
        parts = [self.expanded(part) for part in expression.parts]
        if operation == "sum":
            return _total(parts)
        if operation == "product":
            return reduce(self._product, parts)
        if operation == "negative":
            return _scaled(parts[0], -1)
        if operation == "reciprocal":
            return self._reciprocal(parts[0])
        return self._function(operation, parts[0])

    def _of_time(self, expression: Expression) -> Expanded:
        """One signal, without its constant part and factor: 1 + cos(t) / 9 is a spring and more."""
        operation, parts = expression.operation, expression.parts
        if operation == "negative":
            return _scaled(self._of_time(parts[0]), -1)
        numbers = [self._constant(each.value) for each in parts if each.operation == "number"]
        varying = tuple(each for each in parts if each.operation != "number")
        if operation not in ("sum", "product") or not numbers:
            return {Kernel("time", expression): self.ring.one}
        signal = self._of_time(Expression(operation, varying) if varying[1:] else varying[0])
        return (
            _total([signal, *numbers])
            if operation == "sum"
            else reduce(self._product, numbers, signal)
        )

    def _constant(self, value: float) -> Expanded:
        return _total([{ONE: self.ring(_exact(value))}])

    def _function(self, name: str, argument: Expanded) -> Expanded:
        if name not in ("sin", "cos", "exp", "sinh", "cosh"):
            raise _UnbuildableError(f"it takes {name} of a state. {_ALLOWED}")
        if not _is_linear(argument):
            raise _UnbuildableError(f"its argument is not linear in the states alone. {_ALLOWED}")
        line = argument.get(ONE, self.ring.zero)
        if abs(line.const()) > (MAX_PHASE if name in ("sin", "cos") else MAX_EXPONENT):
            raise _UnbuildableError("the constant in its argument is too large.")
        line, phase = line - line.const(), float(line.const())
        # Rounding keeps the cosine of pi / 2 from leaving a term.
        cos, sin = (
            x if abs(x) > 1e-15 * abs(phase) else 0 for x in (math.cos(phase), math.sin(phase))
        )
        if name in ("sin", "cos"):
            sizes = (cos, sin) if name == "sin" else (-sin, cos)
            waves = self._wave("sin", line), self._wave("cos", line)
        else:
            up, down = {"exp": (1, 0), "cosh": (0.5, 0.5), "sinh": (0.5, -0.5)}[name]
            sizes = up * math.exp(phase), down * math.exp(-phase)
            waves = self._wave("exp", line), self._wave("exp", -line)
        return _total(_scaled(wave, _exact(size)) for wave, size in zip(waves, sizes, strict=True))

    def _wave(self, name: str, line: Polynomial) -> Expanded:
        """A function of a line through zero, in the one spelling that lets like terms merge."""
        if not line:
            return self._constant(name != "sin")
        if name != "exp" and line.LC < 0:
            return {Kernel(name, -line): self.ring(-1 if name == "sin" else 1)}
        return {Kernel(name, line): self.ring.one}

    def _reciprocal(self, divisor: Expanded) -> Expanded:
        if len(divisor) == 1:
            ((kernel, size),) = divisor.items()
            if kernel.function == "exp":
                return _scaled(self._wave("exp", -kernel.argument), 1 / size.const())
        raise _UnbuildableError(f"it divides by a state. {_ALLOWED}")

    def _power(self, base: Expression, exponent: Expression) -> Expanded:
        if base.operation == "number" and base.value > 0:
            rate = _exact(math.log(base.value))
            return self._function("exp", _scaled(self.expanded(exponent), rate))
        if exponent.operation != "number" or exponent.value % 1:
            raise _UnbuildableError(f"its power is not a whole number. {_ALLOWED}")
        found, count = self.expanded(base), int(abs(exponent.value))
        if count > MAX_POWER:
            raise _UnbuildableError(f"its power is {exponent.value:g}. {_ALLOWED}")
        found = self._reciprocal(found) if exponent.value < 0 else found
        if count in (3, 4) and _is_linear(found) and len(found.get(ONE, ())) > 1:
            lead = found[ONE].LC
            return {Kernel("power", found[ONE] / lead, count): self.ring(lead**count)}
        return reduce(self._product, [found] * count, self._constant(1))

    def _product(self, first: Expanded, second: Expanded) -> Expanded:
        return _total(self._term(*a, *b) for a in first.items() for b in second.items())

    def _term(self, left: Kernel, a: Polynomial, right: Kernel, b: Polynomial) -> Expanded:
        if left == ONE and a.is_ground:
            return {right: self._times(a, b)}
        if right == ONE and b.is_ground:
            return {left: self._times(a, b)}
        total = left.degree + degree(a) + right.degree + degree(b)
        names = {left.function, right.function}
        if names <= {"one", "power"}:
            if total > MAX_DEGREE:
                raise _UnbuildableError(f"its degree is at least {total}. {_ALLOWED}")
            powers = [each.argument for each in (left, right) for _ in range(each.degree)]
            return {ONE: reduce(self._times, [a, b, *powers])}
        size = self._times(a, b)
        if "time" in names:
            if not names <= {"one", "time"} or total > MAX_DRIVEN_DEGREE:
                raise _UnbuildableError("a function of t may multiply a linear or quadratic form.")
            signals = [each.argument for each in (left, right) if each != ONE]
            return {Kernel("time", _product_of(signals)): size}
        self.products += WAVE_PRODUCTS
        if names == {"exp"}:
            return _scaled(self._wave("exp", left.argument + right.argument), size)
        if not names <= {"sin", "cos"}:
            raise _UnbuildableError(f"this product does not reduce to a sum. {_ALLOWED}")
        name, plus, minus = _WAVE_SUMS[left.function, right.function]
        lines = (left.argument + right.argument, plus), (left.argument - right.argument, minus)
        return _total(_scaled(self._wave(name, line), sign * size / 2) for line, sign in lines)

    def _times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self.products += len(a) * len(b)
        if self.products > MAX_PRODUCTS:
            raise InputError(
                f"{self.typed.key} is too large: multiplying it out takes more than the limit of "
                f"{MAX_PRODUCTS:,} products."
            )
        product = a * b
        sizes = (max(abs(each.numerator), each.denominator) for each in product.values())
        if int(max(sizes)).bit_length() > MAX_BITS:
            raise _UnbuildableError("its coefficient has too many digits.")
        return product


def _product_of(signals: list[Expression]) -> Expression:
    factors = [x for each in signals for x in (each.parts if _is_product(each) else [each])]
    if len(factors) > MAX_POWER:
        raise _UnbuildableError(f"it multiplies more than {MAX_POWER} functions of t.")
    return Expression("product", tuple(factors)) if len(signals) > 1 else signals[0]


def _is_product(expression: Expression) -> bool:
    return expression.operation == "product"


def _exact(value: float) -> Any:
    """The decimal number that a float was typed as."""
    return QQ(*Fraction(repr(float(value))).as_integer_ratio())


def _is_linear(expanded: Expanded) -> bool:
    return all(kernel == ONE and degree(part) <= 1 for kernel, part in expanded.items())


def _scaled(expanded: Expanded, factor: Any) -> Expanded:
    return {kernel: part * factor for kernel, part in expanded.items() if factor}


def _total(parts: Iterable[Expanded]) -> Expanded:
    total: Expanded = {}
    for part in parts:
        for kernel, polynomial in part.items():
            total[kernel] = total[kernel] + polynomial if kernel in total else polynomial
    return {kernel: polynomial for kernel, polynomial in total.items() if polynomial}
