"""Formulas that are written once, and then compiled, exported and drawn.

Every operation is exactly rounded, so each translation can give the very same bits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Operation = Literal["name", "+", "-", "*", "/", "fma", "abs", "max", "min", "if_above"]
INFIX: dict[Operation, str] = {"+": "{} + {}", "-": "{} - {}", "*": "{} * {}", "/": "{} / {}"}
NUMPY: dict[Operation, str] = INFIX | {
    "fma": "{} * {} + {}",
    "abs": "abs({})",
    "max": "np.maximum({}, {})",
    "min": "np.minimum({}, {})",
    "if_above": "np.where({} > {}, {}, {})",
}


def _applying(operation: Operation, reflected: bool = False) -> Callable[..., Term]:
    return lambda *operands: Term(operation, operands[:: -1 if reflected else 1])


@dataclass(frozen=True)
class Term:
    operation: Operation
    operands: tuple[Any, ...]  # Terms and numbers; for a name, its text.

    __add__, __sub__, __mul__, __truediv__ = map(_applying, INFIX)
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_applying(o, True) for o in INFIX)
    __abs__ = _applying("abs")

    @cached_property
    def _hash(self) -> int:
        """Kept, since a term that reads another twice at each level is large as a tree."""
        return hash((self.operation, self.operands))

    def __hash__(self) -> int:
        return self._hash

    def translated[T](self, emit: Callable[..., T], look_up: Callable[[str], T]) -> T:
        """`emit(operation, *operands)` is called once for each distinct step, in order."""
        done: dict[Term, T] = {}

        def visit(term: Any) -> Any:
            if not isinstance(term, Term):
                return float(term)
            if term.operation == "name":
                return look_up(*term.operands)
            if term not in done:
                done[term] = emit(term.operation, *map(visit, term.operands))
            return done[term]

        result: T = visit(self)
        return result

    def source(
        self, forms: Mapping[Operation, str], line: str = "{} = {}", number: str = "{}"
    ) -> tuple[list[str], str]:
        """Lines of code for its steps, and the variable that then holds it."""
        lines: list[str] = []

        def emit(operation: Operation, *operands: str | float) -> str:
            texts = [each if isinstance(each, str) else number.format(each) for each in operands]
            lines.append(line.format(f"t{len(lines)}", forms[operation].format(*texts)))
            return f"t{len(lines) - 1}"

        return lines, self.translated(emit, str)


def name(text: str) -> Term:
    return Term("name", (text,))


fma = _applying("fma")  # a * b + c, rounded once.
maximum, minimum = _applying("max"), _applying("min")  # Of a NaN and a number, the second.
if_above = _applying("if_above")  # if_above(a, b, then, otherwise)


def python_function(
    title: str, arguments: str, cases: Mapping[int, Term], forms: Mapping[Operation, str]
) -> str:
    """The source of a function that computes one of the cases, chosen by its first argument."""
    text = f"def {title}(function, {arguments}):\n"
    for place, (number, term) in enumerate(cases.items(), 1):
        lines, result = term.source(forms)
        indent = "    " * (1 + (place < len(cases)))
        text += f"    if function == {number:d}:\n" * (place < len(cases))
        text += "".join(f"{indent}{line}\n" for line in [*lines, f"return {result}"])
    return text
