"""A program with a random graph of commands. It prints what it reads back, and what its events say.

Sizes and offsets count 32-bit words, and a pixel is one word.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace
from random import Random

from generator.order import Event, History, Order
from generator.program import Program

STEPS = 50
GROUP = 16
# Where a sub-buffer may start on any device that was tried, and the least size of all memory.
BLOCK = 128
WIDTH, HEIGHT = 16, 8
ACCESS_FLAGS = ["READ_WRITE"] * 3 + ["READ_ONLY", "WRITE_ONLY"]
HOST_POINTER_FLAGS = [[], ["USE"], ["USE"], ["COPY"], ["ALLOC"], ["ALLOC", "COPY"]]
HOST_ACCESS_FLAGS = [[], [], [], ["HOST_READ_ONLY"], ["HOST_WRITE_ONLY"], ["HOST_NO_ACCESS"]]
WHOLE_IMAGE = f"XYZ(0, 0, 0), XYZ({WIDTH}, {HEIGHT}, 1)"


@dataclass(frozen=True)
class Memory:
    name: str
    kind: str
    """`buffer`, `image` or `svm`."""
    size: int
    flags: tuple[str, ...]
    """Without `CL_MEM_`."""
    history: History = field(default_factory=History)
    """A sub-buffer shares its parent's."""
    host_pointer: str | None = None
    is_part: bool = False
    """Whether it is a sub-buffer."""

    def lacks(self, *flags: str) -> bool:
        return not any(flag in self.flags for flag in flags)

    @property
    def host_reads(self) -> bool:
        return self.lacks("HOST_WRITE_ONLY", "HOST_NO_ACCESS")

    @property
    def host_writes(self) -> bool:
        return self.lacks("HOST_READ_ONLY", "HOST_NO_ACCESS")

    @property
    def flags_in_c(self) -> str:
        return " | ".join(f"CL_MEM_{flag}" for flag in self.flags)


class NoFit(Exception):
    """No memory suits the step that was drawn."""


class Graph:
    def __init__(self, random: Random, features: Set[str]) -> None:
        self.random = random
        self.features = features
        self.order = Order(random, features)
        self.lines = self.order.lines
        self.memories: list[Memory] = []
        self.mapped: dict[History, Callable[[], None]] = {}
        """How to end each map that is open. Nothing else uses that memory meanwhile."""
        self.last_unmap: dict[History, tuple[Memory, Event]] = {}
        self.kernels: list[str] = []
        self.launches = 0

    def statements(self) -> list[str]:
        for _ in range(3):
            self.new_buffer()
        steps: list[Callable[[], None]] = [
            *[self.launch] * 8,
            *[self.order.interlude] * 4,
            *(self.new_buffer, self.new_sub_buffer, self.read, self.read, self.write, self.fill, self.copy),
            *(self.rectangle, self.map, self.map, self.end_map, self.end_map, self.migrate, self.retire),
        ]
        if "images" in self.features and self.order.chance(0.5):
            self.new_image()
            steps += [self.new_image, self.image_launch, self.image_launch, self.image_copy]
        if "svm" in self.features and self.order.chance(0.5):
            self.new_svm()
            steps += [self.new_svm, self.touch_svm]
        for _ in range(STEPS):
            try:
                self.random.choice(steps)()
            except NoFit:
                continue
        while self.mapped:
            self.end_map()
        for memory in reversed(self.memories.copy()):
            self.read_and_release(memory)
        return [*self.order.close(), *(f"CHECK(clReleaseKernel({kernel}));" for kernel in self.kernels)]

    def pick(
        self, kinds: str, fits: Callable[[Memory], bool] = lambda _: True, but: Memory | None = None
    ) -> Memory:
        taken = [*self.mapped, *([but.history] if but else [])]
        found = [m for m in self.memories if m.kind in kinds.split() and m.history not in taken and fits(m)]
        if not found:
            raise NoFit
        return self.random.choice(found)

    def pick_whole_buffer(self, but: Memory | None = None) -> Memory:
        """For a parent; and for copies of rectangles and images, where PoCL 3.1 crashes on a sub-buffer."""
        return self.pick("buffer", lambda memory: not memory.is_part, but)

    def fresh_name(self, noun: str) -> str:
        return f"{noun}{len(self.lines)}"

    def host_words(self, count: int) -> str:
        name, skew = self.fresh_name("host"), self.random.choice([0, 0, 1, 3, 16])
        self.lines.append(f"cl_uint *{name} = host_words({count}, {skew}, {self.random.getrandbits(31)});")
        return name

    def span(self, memory: Memory) -> tuple[int, int]:
        """A start and a count."""
        if self.order.chance(0.3):
            return 0, memory.size
        start = self.random.randrange(memory.size)
        return start, self.random.randint(1, memory.size - start)

    def call(self, function: str, arguments: str) -> str:
        return f"CHECK(clEnqueue{function}($QUEUE, {arguments}, $EVENTS));"

    def new_memory(self, kind: str, size: int, make: Callable[[Memory, str], str]) -> None:
        pointer_flags = [f"{flag}_HOST_PTR" for flag in self.random.choice(HOST_POINTER_FLAGS)]
        flags = (self.random.choice(ACCESS_FLAGS), *pointer_flags, *self.random.choice(HOST_ACCESS_FLAGS))
        memory = Memory(self.fresh_name(kind), kind, size, flags)
        # Twice the size leaves room for an image's row pitch.
        host = "NULL" if memory.lacks("USE_HOST_PTR", "COPY_HOST_PTR") else self.host_words(2 * size)
        if "USE_HOST_PTR" in flags:
            memory = replace(memory, host_pointer=host)
        self.lines.append(f"cl_mem {memory.name} = {make(memory, host)};")
        self.memories.append(memory)
        if host == "NULL":
            self.fill_span(memory, 0, size)

    def new_buffer(self) -> None:
        self.new_memory(
            "buffer",
            self.random.choice([BLOCK, 2 * BLOCK, 3 * BLOCK + 5, 24 * BLOCK]),
            lambda m, host: (
                f"MADE(clCreateBuffer(context, {m.flags_in_c}, {m.size} * WORD, {host}, &status))"
            ),
        )

    def new_image(self) -> None:
        pitch = self.random.choice([WIDTH, 2 * WIDTH])
        self.new_memory(
            "image",
            WIDTH * HEIGHT,
            lambda m, host: f"make_image({m.flags_in_c}, {WIDTH}, {HEIGHT}, {pitch}, {host})",
        )

    def new_sub_buffer(self) -> None:
        parent = self.pick_whole_buffer()
        start = BLOCK * self.random.randrange(parent.size // BLOCK)
        size = self.random.randint(BLOCK, parent.size - start)
        host = parent.host_pointer and f"{parent.host_pointer} + {start}"
        part = replace(parent, name=self.fresh_name("part"), size=size, host_pointer=host, is_part=True)
        self.lines.append(f"cl_mem {part.name} = make_sub_buffer({parent.name}, {start}, {size});")
        self.lines.append(f'show_memory("{part.name}", {part.name});')
        self.memories.append(part)

    def new_svm(self) -> None:
        is_fine = "fine-svm" in self.features and self.order.chance(0.5)
        flags = ("READ_WRITE", "SVM_FINE_GRAIN_BUFFER") if is_fine else ("READ_WRITE",)
        svm = Memory(self.fresh_name("svm"), "svm", 3 * BLOCK, flags)
        self.lines.append(
            f"cl_uint *{svm.name} = clSVMAlloc(context, {svm.flags_in_c}, {svm.size} * WORD, 0);"
        )
        self.memories.append(svm)
        self.fill_span(svm, 0, svm.size)

    def retire(self) -> None:
        """Releases memory that commands may still be using."""
        if len(self.memories) > 4:
            self.read_and_release(
                self.pick(
                    "buffer image", lambda m: m is [o for o in self.memories if o.history is m.history][-1]
                )
            )

    def read_and_release(self, memory: Memory) -> None:
        self.memories.remove(memory)
        if memory.host_reads:
            self.read_span(memory, 0, memory.size)
        else:
            copy = Memory(self.fresh_name("copy"), "buffer", memory.size, ("READ_WRITE",))
            self.lines.append(
                f"cl_mem {copy.name} = MADE(clCreateBuffer(context, 0, {copy.size} * WORD, NULL, &status));"
            )
            self.copy_span(memory, 0, copy, 0, memory.size)
            self.memories.append(copy)
            self.read_and_release(copy)
        if memory.kind == "svm":
            self.order.closing_lines.append(f"clSVMFree(context, {memory.name});")
        else:
            self.lines.append(f"CHECK(clReleaseMemObject({memory.name}));")

    def enqueue_kernel(self, kernel: str, to: Memory, source: Memory, offset: int, count: int) -> None:
        if kernel not in self.kernels:
            self.kernels.append(kernel)
            self.lines.append(f'cl_kernel {kernel} = MADE(clCreateKernel(program, "{kernel}", &status));')
        for index, memory in enumerate([to, source]):
            if memory.kind == "svm":
                pointer = f"{memory.name} + {self.random.choice([0, memory.size - offset - count])}"
                self.lines.append(f"CHECK(clSetKernelArgSVMPointer({kernel}, {index}, {pointer}));")
            else:
                self.lines.append(
                    f"CHECK(clSetKernelArg({kernel}, {index}, sizeof(cl_mem), &{memory.name}));"
                )
        self.lines.append(
            f"CHECK(clSetKernelArg({kernel}, 2, WORD, &(cl_uint){{{self.random.getrandbits(31)}}}));"
        )
        arguments = f"{kernel}, 1, XYZ({offset}), XYZ({count}), XYZ({GROUP})"
        self.order.command(self.call("NDRangeKernel", arguments), [source.history], [to.history])
        self.launches += 1

    def launch(self) -> None:
        to = self.pick("buffer svm", lambda memory: memory.lacks("READ_ONLY"))
        kernel = self.random.choice(["assign", "reverse", *(["combine", "tally"] * to.lacks("WRITE_ONLY"))])
        source = self.pick("buffer svm", lambda memory: memory.lacks("WRITE_ONLY"), but=to)
        if kernel == "combine" and to.kind == "buffer" and self.order.chance(0.3):
            source = to
        offset = self.random.choice([0, 0, 0, 21])
        count = GROUP * self.random.randint(1, (min(to.size, source.size) - offset) // GROUP)
        self.enqueue_kernel(kernel, to, source, offset, count)
        if (to.host_reads or to.host_writes) and self.order.chance(0.2):
            self.map_span(to, 0, to.size)

    def image_launch(self) -> None:
        kernel, *kinds = self.random.choice([("paint", "image", "buffer"), ("sample", "buffer", "image")])
        to = self.pick(kinds[0], lambda memory: memory.lacks("READ_ONLY"))
        source = self.pick(kinds[1], lambda memory: memory.lacks("WRITE_ONLY"))
        self.enqueue_kernel(kernel, to, source, 0, WIDTH * self.random.randint(1, HEIGHT))

    def transfer(self, verb: str, memory: Memory, start: int, count: int, host: str) -> str:
        """The call that reads or writes a span, or the whole of an image."""
        if memory.kind == "svm":
            ends = [host, f"{memory.name} + {start}"][:: 1 if verb == "Read" else -1]
            return self.call("SVMMemcpy", f"$BLOCKS, {', '.join(ends)}, {count} * WORD")
        if memory.kind == "image":
            return self.call(f"{verb}Image", f"{memory.name}, $BLOCKS, {WHOLE_IMAGE}, 0, 0, {host}")
        return self.call(f"{verb}Buffer", f"{memory.name}, $BLOCKS, {start} * WORD, {count} * WORD, {host}")

    def show_when_read(self, event: Event, host: str, count: int) -> None:
        """Looks at the data as soon as the event allows it, or at the end."""
        show = f'show_words("{host}", {host}, {count});'
        if self.order.chance(0.2):
            self.order.callback(event, f".words = {host}, .count = {count}")
        elif self.order.chance(0.2):
            self.order.wait(event)
        (self.lines if event in self.order.complete else self.order.closing_lines).append(show)

    def read_span(self, memory: Memory, start: int, count: int) -> None:
        host = self.host_words(memory.size)
        event = self.order.command(self.transfer("Read", memory, start, count, host), reads=[memory.history])
        self.show_when_read(event, host, memory.size)

    def read(self) -> None:
        memory = self.pick("buffer image svm", lambda memory: memory.host_reads)
        self.read_span(memory, *self.span(memory))

    def write(self) -> None:
        memory = self.pick("buffer image svm", lambda memory: memory.host_writes)
        call = self.transfer("Write", memory, *self.span(memory), self.host_words(memory.size))
        self.order.command(call, writes=[memory.history])

    def fill_span(self, memory: Memory, start: int, count: int) -> None:
        pattern = f"&(cl_uint){{{self.random.getrandbits(31)}}}, {self.random.choice([1, 2, 4])}"
        if memory.kind == "svm":
            call = self.call("SVMMemFill", f"{memory.name} + {start}, {pattern}, {count} * WORD")
        elif memory.kind == "image":
            color = ", ".join(map(str, self.random.randbytes(4)))
            call = self.call("FillImage", f"{memory.name}, (cl_uint[]){{{color}}}, {WHOLE_IMAGE}")
        else:
            call = self.call("FillBuffer", f"{memory.name}, {pattern}, {start} * WORD, {count} * WORD")
        self.order.command(call, writes=[memory.history])

    def fill(self) -> None:
        memory = self.pick("buffer image svm")
        self.fill_span(memory, *self.span(memory))

    def copy_span(self, source: Memory, start: int, to: Memory, to_start: int, count: int) -> None:
        both = f"{source.name}, {to.name}"
        if source.kind == "svm":
            ends = f"{to.name} + {to_start}, {source.name} + {start}"
            call = self.call("SVMMemcpy", f"$BLOCKS, {ends}, {count} * WORD")
        elif source.kind == "image":
            call = self.call("CopyImageToBuffer", f"{both}, {WHOLE_IMAGE}, {to_start} * WORD")
        elif to.kind == "image":
            call = self.call("CopyBufferToImage", f"{both}, {start} * WORD, {WHOLE_IMAGE}")
        else:
            call = self.call("CopyBuffer", f"{both}, {start} * WORD, {to_start} * WORD, {count} * WORD")
        self.order.command(call, [source.history], [to.history])

    def copy_between(self, source: Memory, to: Memory, count: int) -> None:
        start, to_start = (self.random.randint(0, memory.size - count) for memory in (source, to))
        self.copy_span(source, start, to, to_start, count)

    def copy(self) -> None:
        source = self.pick("buffer svm")
        to = self.pick(source.kind, but=source)
        self.copy_between(source, to, self.random.randint(1, min(source.size, to.size)))

    def image_copy(self) -> None:
        source, to = self.random.sample([self.pick("image"), self.pick_whole_buffer()], 2)
        self.copy_between(source, to, WIDTH * HEIGHT)

    def rectangle(self) -> None:
        """Each side is a block of 2 slices, of 4 rows, of 16 words."""
        width, height, depth = (self.random.randint(1, most) for most in (12, 3, 2))
        origins = (
            f"XYZ({self.random.randint(0, 4)} * WORD, {self.random.randint(0, 1)}, 0)" for _ in range(2)
        )
        shape = f"{', '.join(origins)}, XYZ({width} * WORD, {height}, {depth})" + ", 16 * WORD, 64 * WORD" * 2
        memory = self.pick("buffer")
        verb = self.random.choice(["Copy", *["Read"] * memory.host_reads, *["Write"] * memory.host_writes])
        if verb == "Copy":
            source = self.pick_whole_buffer()
            to = self.pick_whole_buffer(but=source)
            call = self.call("CopyBufferRect", f"{source.name}, {to.name}, {shape}")
            self.order.command(call, [source.history], [to.history])
            return
        host = self.host_words(BLOCK)
        call = self.call(f"{verb}BufferRect", f"{memory.name}, $BLOCKS, {shape}, {host}")
        if verb == "Read":
            self.show_when_read(self.order.command(call, reads=[memory.history]), host, BLOCK)
        else:
            self.order.command(call, writes=[memory.history])

    def migrate(self) -> None:
        memory, flags = self.pick("buffer"), self.random.choice(["0", "CL_MIGRATE_MEM_OBJECT_HOST"])
        self.order.command(
            self.call("MigrateMemObjects", f"1, &{memory.name}, {flags}"), writes=[memory.history]
        )

    def map(self) -> None:
        memory = self.pick("buffer svm", lambda memory: memory.host_reads or memory.host_writes)
        self.map_span(memory, *self.span(memory))

    def map_span(self, memory: Memory, start: int, count: int) -> None:
        # Rusticl loses the map of a sub-buffer while an unmap of its parent is pending.
        if (last := self.last_unmap.get(memory.history)) and last[0] is not memory:
            self.order.wait(last[1])
        modes = [
            *["CL_MAP_READ"] * memory.host_reads,
            *["CL_MAP_WRITE", "CL_MAP_WRITE_INVALIDATE_REGION"] * memory.host_writes,
            *["CL_MAP_READ | CL_MAP_WRITE"] * (memory.host_reads and memory.host_writes),
        ]
        mode, name = self.random.choice(modes), self.fresh_name("map")
        if memory.kind == "svm":
            self.lines.append(f"cl_uint *{name} = {memory.name} + {start};")
            call = self.call("SVMMap", f"$BLOCKS, {mode}, {name}, {count} * WORD")
            unmap = self.call("SVMUnmap", name)
        else:
            arguments = f"{memory.name}, $BLOCKS, {mode}, {start} * WORD, {count} * WORD"
            call = f"cl_uint *{name} = MADE(clEnqueueMapBuffer($QUEUE, {arguments}, $EVENTS, &status));"
            unmap = self.call("UnmapMemObject", f"{memory.name}, {name}")
        event = self.order.command(call, writes=[memory.history])
        if memory.host_pointer:
            self.lines.append(f'printf("{name}: at %td\\n", {name} - ({memory.host_pointer}));')

        def end() -> None:
            self.order.wait(event)
            if "READ" in mode:
                self.lines.append(f'show_words("{name}", {name}, {count});')
            if "WRITE" in mode:
                written = count if "INVALIDATE" in mode else self.random.randint(1, count)
                self.lines.append(f"scramble({name}, {written}, {self.random.getrandbits(31)});")
            self.last_unmap[memory.history] = memory, self.order.command(unmap, writes=[memory.history])

        self.mapped[memory.history] = end

    def end_map(self) -> None:
        if self.mapped:
            self.mapped.pop(self.random.choice([*self.mapped]))()

    def touch_svm(self) -> None:
        """The host uses fine-grained memory without a map."""
        svm = self.pick("svm", lambda memory: "SVM_FINE_GRAIN_BUFFER" in memory.flags)
        for event in svm.history.conflicts(writes=True):
            self.order.wait(event)
        start, count = self.span(svm)
        self.lines.append(f'show_words("{self.fresh_name("touch")}", {svm.name}, {svm.size});')
        self.lines.append(f"scramble({svm.name} + {start}, {count}, {self.random.getrandbits(31)});")


def generate(seed: int, features: Set[str]) -> Program:
    graph = Graph(Random(seed), features)
    body = "\n".join(f"    {line}" for line in graph.statements())
    text = f"""\
{"#define HAS_IMAGES" if "images" in features else ""}
#include "graph_host.h"

int main(void)
{{
    open_program(source, "");
{body}
    close_program();
}}
"""
    return Program(text, graph.launches)
