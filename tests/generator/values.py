"""Random OpenCL C expressions whose value the specification fixes to the bit."""

from dataclasses import dataclass, replace
from random import Random

SIGNED = {"char": 8, "short": 16, "int": 32, "long": 64}
BITS = {**SIGNED, **{f"u{name}": bits for name, bits in SIGNED.items()}, "float": 32, "double": 64}
WIDTHS = (1, 1, 1, 2, 3, 4, 4, 8, 16)
ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


@dataclass(frozen=True)
class Type:
    element: str
    width: int = 1

    def __str__(self) -> str:
        return self.element + (str(self.width) if self.width > 1 else "")

    @property
    def bits(self) -> int:
        return BITS[self.element]

    @property
    def is_float(self) -> bool:
        return self.element in ("float", "double")

    @property
    def scalar(self) -> "Type":
        return replace(self, width=1)

    @property
    def signed(self) -> "Type":
        """The signed integer type of the same shape."""
        return replace(self, element=next(name for name, bits in SIGNED.items() if bits == self.bits))

    @property
    def unsigned(self) -> "Type":
        return replace(self, element=f"u{self.signed.element}")

    def lanes(self, value: str) -> list[str]:
        return [value] if self.width == 1 else [f"({value}).s{lane:x}" for lane in range(self.width)]

    def all_of(self, number: int | str) -> str:
        """The number in every lane."""
        return f"({self})(({self.element}){number})"


UINT = Type("uint")


def tamed(kind: Type, value: str) -> str:
    """Keeps a float from where devices may differ: NaN, infinity, subnormal numbers and the sign of zero."""
    return f"TAME({kind}, {value})" if kind.is_float else value


def converted(source: Type, target: Type, value: str, rounding: str = "", saturates: bool = False) -> str:
    if target.is_float:
        return tamed(target, f"convert_{target}{rounding}({value})")
    if source.is_float:
        return f"convert_{target}_sat{rounding}({value})"
    return f"convert_{target}{'_sat' if saturates else ''}({value})"


class Values:
    """The variables in a scope, and expressions over them."""

    def __init__(self, random: Random, elements: list[str], variables: dict[str, Type]) -> None:
        self.random = random
        self.elements = elements
        self.variables = variables

    def any_type(self) -> Type:
        """Often that of a variable, so that not every operand is a conversion."""
        if self.random.random() < 0.4:
            return self.random.choice([*self.variables.values()])
        return Type(self.random.choice(self.elements), self.random.choice(WIDTHS))

    def literal(self, kind: Type) -> str:
        if kind.is_float:
            number = self.random.choice(
                [0.5, 1.5, 2.5, 2.0**24, 2.0**31, self.random.randrange(1 << 24) / 64]
            )
            return f"({kind})({self.random.choice(['', '-'])}{number.hex()}f)"
        top = 1 << kind.bits
        edges = [0, 1, top - 1, top // 2, top // 2 - 1, self.random.randrange(top)]
        return f"as_{kind}({kind.unsigned.all_of(f'{self.random.choice(edges):#x}ul')})"

    def swizzle(self, kind: Type, value: str, width: int) -> str:
        if kind.width == 1:
            return f"({replace(kind, width=width)})({value})"
        if kind.width == 2 * width and self.random.random() < 0.5:
            return f"{value}.{self.random.choice(['lo', 'hi', 'even', 'odd'])}"
        return f"{value}.s" + "".join(f"{self.random.randrange(kind.width):x}" for _ in range(width))

    def operand(self, kind: Type) -> str:
        """A variable, reshaped and converted as need be; or now and then a literal."""
        if self.random.random() < 0.1:
            return self.literal(kind)
        fitting = [name for name, other in self.variables.items() if other == kind]
        if fitting and self.random.random() < 0.6:
            return self.random.choice(fitting)
        name, source = self.random.choice([*self.variables.items()])
        value = self.swizzle(source, name, kind.width)
        if source.bits == kind.bits and not kind.is_float and self.random.random() < 0.5:
            return f"as_{kind}({value})"
        return converted(source, kind, value)

    def expression(self, kind: Type) -> str:
        arithmetic = self.float_arithmetic if kind.is_float else self.integer_arithmetic
        return self.random.choice([arithmetic] * 3 + [self.conversion, self.choice, self.rearrangement])(kind)

    def integer_arithmetic(self, kind: Type) -> str:
        a, b, c = (self.operand(kind) for _ in range(3))
        pick, unsigned = self.random.choice, kind.unsigned
        # Signed overflow is undefined, and narrow scalars become ints, so these wrap in an unsigned type.
        wide = Type("ulong") if kind.width == 1 else unsigned
        x, y = (f"convert_{wide}({value})" for value in (a, b))
        divisor = f"(({b} & {kind.all_of(63)}) + {kind.all_of(1)})"
        pairs = ["add_sat", "sub_sat", "hadd", "rhadd", "min", "max", "mul_hi", "rotate"]
        forms = [
            *(f"{x} {operator} {y}" for operator in ("+", "-", "*", "<<")),
            f"{a} {pick(['&', '|', '^', '>>'])} {b}",
            f"{a} {pick('/%')} {divisor}",
            f"{pick(pairs)}({a}, {b})",
            f"{pick(pairs)}({a}, {b})",
            f"{pick(['clz', 'popcount', 'abs', '~', '!'])}({a})",
            f"abs_diff({a}, {b})",
            f"{pick(['mad_sat', 'bitselect'])}({a}, {b}, {c})",
            f"clamp({a}, min({b}, {c}), max({b}, {c}))",
            pick([f"{x} & -{x}", f"{x} & ({x} - {wide.all_of(1)})", f"({x} ^ {y}) >> {wide.all_of(5)}"]),
        ]
        if kind.bits > 8:
            half = replace(kind, element={16: "uchar", 32: "ushort", 64: "uint"}[kind.bits])
            forms.append(f"upsample({self.operand(half)}, {self.operand(half)})")
        if kind.bits == 32:
            forms.append(f"mul24({a} & {kind.all_of(0x7FFF)}, {b} & {kind.all_of(0xFFFF)})")
        return f"convert_{kind}({pick(forms)})"

    def float_arithmetic(self, kind: Type) -> str:
        a, b, c = (self.operand(kind) for _ in range(3))
        pick = self.random.choice
        exponent = replace(kind, element="int")
        pairs = ["fmin", "fmax", "copysign", "fdim", "maxmag", "minmag", "nextafter", "step"]
        forms = [
            *(f"{a} {operator} {b}" for operator in "+-*"),
            f"fma({a}, {b}, {c})",
            f"{pick(['floor', 'ceil', 'trunc', 'rint', 'round', 'fabs', 'sign', 'logb', '-'])}({a})",
            f"{pick(pairs)}({a}, {b})",
            f"ldexp({a}, {self.operand(exponent)} % 20)",
            f"clamp({a}, fmin({b}, {c}), fmax({b}, {c}))",
        ]
        # For floats these two may be some ULP off.
        if kind.element == "double":
            forms += [f"{a} / {b}", f"sqrt({a})"]
        return tamed(kind, pick(forms))

    def conversion(self, kind: Type) -> str:
        source = replace(kind, element=self.random.choice(self.elements))
        rounding, saturates = self.random.choice(ROUNDINGS), self.random.random() < 0.5
        return converted(source, kind, self.operand(source), rounding, saturates)

    def comparison(self, kind: Type) -> str:
        return (
            f"({self.operand(kind)} {self.random.choice(['<', '<=', '==', '!=', '>'])} {self.operand(kind)})"
        )

    def condition(self) -> str:
        kind = self.any_type()
        comparison = self.comparison(kind)
        return comparison if kind.width == 1 else self.random.choice(["any", "all"]) + comparison

    def choice(self, kind: Type) -> str:
        a, b = self.operand(kind), self.operand(kind)
        return self.random.choice(
            [
                f"({kind})({self.comparison(kind)} ? {a} : {b})",
                f"({kind})({self.condition()} ? {a} : {b})",
                f"select({a}, {b}, {self.operand(kind.signed)})",
            ]
        )

    def rearrangement(self, kind: Type) -> str:
        forms = [f"({kind})({', '.join(self.operand(kind.scalar) for _ in range(kind.width))})"]
        if kind.width not in (1, 3):
            source = replace(kind, width=self.random.choice([2, 4, 8, 16]))
            a, b, mask = self.operand(source), self.operand(source), self.operand(kind.unsigned)
            forms += [f"shuffle({a}, {mask})", f"shuffle2({a}, {b}, {mask})"]
        if kind.width != 3:
            size = kind.bits * kind.width
            alike = [Type(name, size // BITS[name]) for name in self.elements]
            source = self.random.choice([other for other in alike if other.width in WIDTHS])
            forms.append(tamed(kind, f"as_{kind}({self.operand(source)})"))
        return self.random.choice(forms)
