"""A program with one random kernel. Each step of the kernel makes a value, whose hash is printed."""

import json
import math
from collections.abc import Callable, Set
from random import Random

from generator.program import Program
from generator.values import BITS, ROUNDINGS, UINT, Type, Values, tamed

STEPS = 28
INPUT_WORDS = 16
GROUP_SHAPES = [(8,), (16,), (7,), (1,), (4, 3), (2, 2, 2)]
OPTIONS = ["", "", "-cl-std=CL1.2", "-cl-std=CL3.0", "-cl-opt-disable"]
COMMUTATIVE_ATOMICS = ["add", "sub", "min", "max", "and", "or", "xor"]
VERSION_MACROS = ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__", "CL_VERSION_1_2", "__ENDIAN_LITTLE__"]
OPTIONAL_MACROS = [
    *("CL_VERSION_2_0", "CL_VERSION_3_0", "__IMAGE_SUPPORT__", "__EMBEDDED_PROFILE__", "FP_FAST_FMAF"),
    *(
        "cl_khr_fp64",
        "cl_khr_fp16",
        "cl_khr_int64_base_atomics",
        "cl_khr_subgroups",
        "cl_khr_3d_image_writes",
    ),
    *("__opencl_c_generic_address_space", "__opencl_c_images", "__opencl_c_int64", "__FAST_RELAXED_MATH__"),
]

PRELUDE = """\
#pragma OPENCL FP_CONTRACT OFF
#define TAME(T, x) tame_##T(x)
#define DEFINE_TAME(T) T tame_##T(T x) { return fabs(x) > 0x1p-40f && fabs(x) < 0x1p40f ? x : (T)(0); }
#define LINEAR(id, size) ((id(2) * size(1) + id(1)) * size(0) + id(0))
#define POSITION(axis) (get_global_id(axis) - get_global_offset(axis))
constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 0xfffffffb};
"""


class Kernel:
    """Each step adds statements that leave a value in the variable that it is given."""

    def __init__(self, random: Random, has_doubles: bool, group: tuple[int, ...] | None) -> None:
        self.random = random
        self.elements = [name for name in BITS if has_doubles or name != "double"]
        self.values = Values(random, self.elements, {})
        self.group_size = math.prod(group) if group else None
        self.declarations: list[str] = []
        self.body: list[str] = []
        self.results: list[str] = []

    def source(self) -> str:
        for _ in range(4):
            self.add(self.load)
        steps: list[Callable[[str, Type], None]] = [
            *[self.compute] * 12,
            *(self.load, self.branch, self.loop, self.switch, self.swizzled_store, self.private_array),
            *(self.structure, self.union, self.helper, self.half, self.fresh_bits, self.global_atomic),
            *([self.exchange, self.reduction, self.local_atomic, self.ids] if self.group_size else []),
        ]
        for _ in range(STEPS):
            self.add(self.random.choice(steps))
        self.macros()
        floats = [kind for kind in self.elements if Type(kind).is_float]
        return "\n".join(
            [
                *(["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] if "double" in floats else []),
                PRELUDE,
                *(f"DEFINE_TAME({Type(kind, width)})" for kind in floats for width in (1, 2, 3, 4, 8, 16)),
                *self.declarations,
                "kernel void generated(global const uint *in, global ulong *out, global uint *counters,",
                "                      global uint *fresh, local ulong *sums, uint salt)",
                "{",
                "    const size_t items = get_global_size(0) * get_global_size(1) * get_global_size(2);",
                "    const size_t item = LINEAR(POSITION, get_global_size);",
                "    const uint lid = LINEAR(get_local_id, get_local_size);",
                *(f"    {line}" for line in self.body),
                "}\n",
            ]
        )

    def add(self, step: Callable[[str, Type], None]) -> None:
        name = f"v{len(self.results)}"
        kind = self.values.any_type() if self.values.variables else UINT
        self.body.append(f"{kind} {name};")
        step(name, kind)
        self.values.variables[name] = kind
        lanes = kind.lanes(f"as_{kind.unsigned}({name})")
        self.store(f"{name} {step.__name__}", " + ".join(f"{x} * {2 * n + 1}ul" for n, x in enumerate(lanes)))

    def store(self, label: str, value: str) -> None:
        self.body.append(f"out[{len(self.results)} * items + item] = {value};")
        self.results.append(label)

    def spread(self, name: str, kind: Type, integer: str) -> None:
        """Gives the variable a value that depends on a scalar integer."""
        self.body.append(f"{name} = ({kind})({tamed(kind.scalar, f'convert_{kind.element}({integer})')});")

    def load(self, name: str, kind: Type) -> None:
        words = (
            f"in[item * {INPUT_WORDS} + {self.random.randrange(INPUT_WORDS)}]" for _ in range(kind.width)
        )
        if kind.is_float:
            lanes = [f"convert_{kind.element}(as_int({word}) >> 8) * 0x1p-6f" for word in words]
        else:
            lanes = [f"convert_{kind.element}({word} * 0x100000001ul ^ salt)" for word in words]
        self.body.append(f"{name} = ({kind})({', '.join(lanes)});")

    def compute(self, name: str, kind: Type) -> None:
        self.body.append(f"{name} = {self.values.expression(kind)};")

    def branch(self, name: str, kind: Type) -> None:
        self.body += [
            f"if ({self.values.condition()} {self.random.choice(['&&', '||'])} {self.values.condition()})",
            f"    {name} = {self.values.expression(kind)};",
            "else",
            f"    {name} = {self.values.expression(kind)};",
        ]

    def loop(self, name: str, kind: Type) -> None:
        inner = Values(self.random, self.elements, {name: kind, "turn": UINT})
        self.body += [
            f"{name} = {self.values.operand(kind)};",
            f"for (uint turn = 0; turn < {self.values.operand(UINT)} % 6; turn++) {{",
            f"    if ({inner.condition()}) {self.random.choice(['break', 'continue'])};",
            f"    {name} = {inner.expression(kind)};",
            "}",
        ]

    def switch(self, name: str, kind: Type) -> None:
        self.body += [
            f"switch (primes[{self.values.operand(UINT)} % 8]) {{",
            *(
                f"{label}: {name} = {self.values.operand(kind)}; break;"
                for label in ("case 2: case 11", "case 5", "default")
            ),
            "}",
        ]

    def swizzled_store(self, name: str, kind: Type) -> None:
        """Writes the lanes of an unwritten variable, a few at a time."""
        if kind.width == 1:
            return self.compute(name, kind)
        lanes = self.random.sample(range(kind.width), kind.width)
        while lanes:
            part = [lanes.pop() for _ in range(min(self.random.randint(1, 4), len(lanes)))]
            value = self.values.operand(Type(kind.element, len(part)))
            self.body.append(f"{name}.s{''.join(f'{lane:x}' for lane in part)} = {value};")

    def private_array(self, name: str, kind: Type) -> None:
        """The array's last part stays unwritten."""
        array, count = f"{name}_array", self.random.randint(2, 4)
        self.body.append(f"{kind.element} {array}[{(count + 1) * kind.width}];")
        for index in range(count):
            value = self.values.operand(kind)
            is_scalar = kind.width == 1
            self.body.append(
                f"{array}[{index}] = {value};"
                if is_scalar
                else f"vstore{kind.width}({value}, {index}, {array});"
            )
        at = f"{array} + {self.values.operand(UINT)} % {(count - 1) * kind.width + 1}"
        self.body.append(f"{name} = *({at});" if kind.width == 1 else f"{name} = vload{kind.width}(0, {at});")

    def structure(self, name: str, kind: Type) -> None:
        """Copies a struct, with its padding and a member that stays unwritten, through a function."""
        record, other = f"{name}_record", self.values.any_type()
        members = [f"{kind} first;", f"{kind} second[2];", f"{other} unwritten;", "char tag;"]
        self.random.shuffle(members)
        self.declarations += [
            f"typedef struct {{ {' '.join(members)} }} {record};",
            f"{record} {name}_turn({record} r, {kind} *old)",
            "{ *old = r.first; r.first = r.second[r.tag & 1]; return r; }",
        ]
        self.body += [
            f"{record} {name}_before, {name}_after;",
            f"{name}_before.tag = {self.values.operand(Type('char'))};",
            *(
                f"{name}_before.{part} = {self.values.operand(kind)};"
                for part in ("first", "second[0]", "second[1]")
            ),
            f"{name}_after = {name}_turn({name}_before, &{name});",
            f"if ({self.values.condition()}) {name} = {name}_after.first;",
        ]

    def union(self, name: str, kind: Type) -> None:
        self.body += [
            f"union {{ {kind} whole; uchar bytes[sizeof({kind})]; }} {name}_union;",
            f"{name}_union.whole = {self.values.operand(kind)};",
            f"{name}_union.bytes[{self.values.operand(UINT)} % {kind.width * kind.bits // 8}] ^= 0x11;",
            f"{name} = {tamed(kind, f'{name}_union.whole')};",
        ]

    def helper(self, name: str, kind: Type) -> None:
        parameters = {parameter: self.values.any_type() for parameter in "abc"}
        inner = Values(self.random, self.elements, parameters)
        declared = ", ".join(f"{other} {parameter}" for parameter, other in parameters.items())
        self.declarations += [
            f"{self.random.choice(['', 'static ', 'static inline '])}{kind} {name}_helper({declared})",
            f"{{ if ({inner.condition()}) return {inner.expression(kind)};",
            f"  return {inner.expression(kind)}; }}",
        ]
        self.body.append(
            f"{name} = {name}_helper({', '.join(map(self.values.operand, parameters.values()))});"
        )

    def half(self, name: str, kind: Type) -> None:
        """The value is one that is a normal number as a half, too."""
        value = f"clamp(fabs({self.values.operand(Type('float'))}), 0.001f, 60000.0f)"
        self.body += [
            f"ushort {name}_half;",
            f"vstore_half{self.random.choice(ROUNDINGS)}({value}, 0, (private half *)&{name}_half);",
        ]
        self.spread(name, kind, f"as_uint(vload_half(0, (private half *)&{name}_half)) >> 13")

    def fresh_bits(self, name: str, kind: Type) -> None:
        """Gives some bits of an unwritten word a value, and uses only those."""
        word, mask = f"fresh[{len(self.results)} * items + item]", f"{self.random.getrandbits(32):#x}u"
        self.body.append(f"{word} = ({word} & ~{mask}) | ({self.values.operand(UINT)} & {mask});")
        self.spread(name, kind, f"{word} & {mask}")

    def atomic(self, counter: str) -> str:
        return f"atomic_{self.random.choice(COMMUTATIVE_ATOMICS)}(&{counter}, {self.values.operand(UINT)});"

    def global_atomic(self, name: str, kind: Type) -> None:
        self.body.append(self.atomic(f"counters[{len(self.results)}]"))
        self.compute(name, kind)

    def local_atomic(self, name: str, kind: Type) -> None:
        self.body += [
            f"local uint {name}_counter;",
            f"if (lid == 0) {name}_counter = salt;",
            "barrier(CLK_LOCAL_MEM_FENCE);",
            self.atomic(f"{name}_counter"),
            "barrier(CLK_LOCAL_MEM_FENCE);",
        ]
        self.spread(name, kind, f"{name}_counter")

    def exchange(self, name: str, kind: Type) -> None:
        self.body += [
            f"local {kind} {name}_tile[{self.group_size}];",
            f"{name}_tile[lid] = {self.values.operand(kind)};",
            "barrier(CLK_LOCAL_MEM_FENCE);",
            f"{name} = {name}_tile[{self.values.operand(UINT)} % {self.group_size}];",
        ]

    def reduction(self, name: str, kind: Type) -> None:
        self.body += [
            f"sums[lid] = {self.values.operand(Type('ulong'))};",
            f"for (uint step = 1; step < {self.group_size}; step *= 2) {{",
            "    barrier(CLK_LOCAL_MEM_FENCE);",
            f"    if (lid % (2 * step) == 0 && lid + step < {self.group_size})",
            "        sums[lid] += sums[lid + step];",
            "}",
            "barrier(CLK_LOCAL_MEM_FENCE);",
        ]
        self.spread(name, kind, "sums[0]")
        self.body.append("barrier(CLK_LOCAL_MEM_FENCE);")

    def ids(self, name: str, kind: Type) -> None:
        queries = ["global_id", "local_id", "group_id", "num_groups", "local_size", "global_offset"]
        terms = (f"get_{query}({self.random.randrange(3)}) * {7**n}" for n, query in enumerate(queries))
        self.spread(name, kind, f"(ulong)({' + '.join(terms)} + get_work_dim())")

    def macros(self) -> None:
        """Drivers differ in these, so nothing else depends on them."""
        for macro in VERSION_MACROS:
            self.store(macro, macro)
        for macro in self.random.sample(OPTIONAL_MACROS, 4):
            self.body += [
                f"#ifdef {macro}",
                f"#define HAS_{macro} 1",
                "#else",
                f"#define HAS_{macro} 0",
                "#endif",
            ]
            self.store(f"defined {macro}", f"HAS_{macro}")


def generate(seed: int, features: Set[str]) -> Program:
    random = Random(seed)
    group = random.choice(GROUP_SHAPES)
    is_local_size_given = random.random() < 0.85
    kernel = Kernel(random, "cl_khr_fp64" in features, group if is_local_size_given else None)
    source = kernel.source()

    def sizes(numbers: list[int] | tuple[int, ...]) -> str:
        return f"(size_t[]){{{', '.join(map(str, numbers))}}}"

    size = [length * random.randint(2, 4) for length in group]
    lines = "\n".join(f"    {json.dumps(line)}" for line in source.splitlines(keepends=True))
    text = f"""\
#include "kernel_host.h"

static const char *source =
{lines};

int main(int argc, char **argv)
{{
    const char *labels[] = {{{", ".join(map(json.dumps, kernel.results))}}};
    return run_kernel(&(launch){{
        .source = source, .options = "{random.choice(OPTIONS)}", .seed = {random.getrandbits(31)},
        .dimensions = {len(group)}, .offset = {sizes([random.choice([0, 0, 5]) for _ in group])},
        .global = {sizes(size)}, .local = {sizes(group) if is_local_size_given else "NULL"},
        .items = {math.prod(size)}, .input_words = {INPUT_WORDS},
        .labels = labels, .results = {len(kernel.results)}, .shows_values = argc > 1}});
}}
"""
    return Program(text, launches=1)
