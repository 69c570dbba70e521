"""Writes a host program's commands in an order that is free of races and deadlocks.

A command names the memory that it reads and writes. Whatever order that needs and the queues do not give yet
is made in a random way: by a wait list, a marker, a barrier, or a wait on the host.
"""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from random import Random


@dataclass(eq=False)
class Queue:
    name: str
    is_in_order: bool
    is_profiled: bool
    events: list["Event"] = field(default_factory=list)
    fence: "Event | None" = None
    """The latest command that all later ones follow."""


@dataclass(eq=False)
class Event:
    name: str
    queue: Queue | None
    """None for a user event."""
    ancestors: set["Event"]


@dataclass(eq=False)
class History:
    """The commands that the next use of an allocation may have to follow."""

    writer: Event | None = None
    readers: list[Event] = field(default_factory=list)

    def conflicts(self, writes: bool) -> list[Event]:
        return [*([self.writer] if self.writer else []), *(self.readers if writes else [])]


def behind(events: Iterable[Event]) -> set[Event]:
    """These events and their ancestors."""
    return {ancestor for event in events for ancestor in (event, *event.ancestors)}


class Order:
    def __init__(self, random: Random, features: Set[str]) -> None:
        self.random = random
        self.features = features
        self.lines: list[str] = []
        self.closing_lines: list[str] = []
        self.events: list[Event] = []
        self.unset: list[Event] = []
        """User events that nothing is going to set yet."""
        self.complete: set[Event] = set()
        """Those that the host has waited for, and their ancestors."""
        self.unflushed: set[Queue] = set()
        """Those that surely have a command that no call has flushed."""
        self.queues = [self.new_queue(f"q{n}") for n in range(random.randint(1, 3))]

    def new_queue(self, name: str) -> Queue:
        queue = Queue(name, "out-of-order" not in self.features or self.chance(0.6), self.chance(0.3))
        properties = [
            *([] if queue.is_in_order else ["CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"]),
            *(["CL_QUEUE_PROFILING_ENABLE"] if queue.is_profiled else []),
        ]
        self.lines.append(f"cl_command_queue {name} = make_queue({' | '.join(properties) or 0});")
        return queue

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def new_event(self, queue: Queue | None, parents: Iterable[Event]) -> Event:
        self.events.append(Event(f"e{len(self.events)}", queue, behind(parents)))
        return self.events[-1]

    def user_event(self) -> Event:
        event = self.new_event(None, [])
        self.lines.append(f"{event.name} = MADE(clCreateUserEvent(context, &status));")
        self.unset.append(event)
        return event

    def is_held(self, event: Event) -> bool:
        return not event.ancestors.isdisjoint(self.unset)

    def set_user_event(self, event: Event) -> None:
        """Sets it now, or has a thread or a callback do so."""
        free = [other for other in self.events if other.queue and not self.is_held(other)]
        self.unset.remove(event)
        way = self.random.choice(["now", "thread", "callback"])
        if way == "thread":
            self.lines.append(f"pthread_t setter_{event.name} = set_from_thread({event.name});")
            self.closing_lines.append(f"pthread_join(setter_{event.name}, NULL); // It has set {event.name}.")
        elif way == "callback" and free:
            self.callback(free[-1], f".to_set = {event.name}")
            self.closing_lines[-1] += f" // It has set {event.name}."
        else:
            self.lines.append(f"CHECK(clSetUserEventStatus({event.name}, CL_COMPLETE));")

    def callback(self, event: Event, members: str = "") -> None:
        name = f"callback{len(self.lines)}"
        self.lines += [f"callback {name} = {{{members}}};", f"add_callback({event.name}, &{name});"]
        self.flush([event])
        self.closing_lines.append(f'show_callback("{name}", &{name});')

    def flush(self, events: Sequence[Event], but: Queue | None = None) -> None:
        queues = [
            queue for queue in self.queues if queue is not but and any(e.queue is queue for e in events)
        ]
        self.lines += [f"CHECK(clFlush({queue.name}));" for queue in queues]
        self.unflushed -= set(queues)

    def unblock(self, events: Iterable[Event]) -> None:
        """The next line waits for these events, so each user event behind them must be on its way."""
        needed = behind(events)
        for user_event in [event for event in self.unset if event in needed]:
            self.set_user_event(user_event)

    def wait(self, event: Event) -> None:
        if event.queue and self.chance(0.3):
            return self.finish(event.queue)
        self.unblock([event])
        self.complete |= behind([event])
        self.lines.append(f"CHECK(clWaitForEvents(1, &{event.name}));")
        self.unflushed.clear()
        self.show(event)

    def finish(self, queue: Queue) -> None:
        self.unblock(queue.events)
        # Rusticl 22.3's clFinish returns at once if it has nothing to flush.
        if queue not in self.unflushed:
            self.marker(queue)
        self.complete |= behind(queue.events)
        self.lines.append(f"CHECK(clFinish({queue.name}));")
        self.unflushed.clear()

    def show(self, event: Event) -> None:
        """Prints the event's state, if that does not depend on timing."""
        if event.queue and (event in self.complete or self.is_held(event)):
            if "stale-statuses" in self.features and event in self.complete:
                self.lines.append(f"CHECK(clWaitForEvents(1, &{event.name}));")
                self.unflushed.clear()
            self.lines.append(f'show_event("{event.name}", {event.name}, {event.queue.name});')
            if event.queue.is_profiled and event in self.complete:
                self.lines.append(f'show_times("{event.name}", {event.name});')

    def enqueue(self, queue: Queue, call: str, waits: Sequence[Event], blocks: bool = False) -> Event:
        """`call` is a statement with `$QUEUE` and `$EVENTS`, and perhaps `$BLOCKS`."""
        parents = [*waits, *([queue.fence] if queue.fence else [])]
        if not waits and "WithWaitList" in call:
            parents += queue.events
        self.flush(waits, but=queue)
        if blocks:
            # PoCL waits for the whole queue, even one that is out of order.
            self.unblock([*parents, *queue.events])
        # Rusticl completes a flushed batch as a whole, so a command that may be held starts a new one.
        if any(event.queue is None for event in behind(waits) - self.complete):
            self.flush(queue.events)
        event = self.new_event(queue, parents)
        listed = f"(cl_event[]){{{', '.join(wait.name for wait in waits)}}}" if waits else "NULL"
        call = call.replace("$QUEUE", queue.name).replace("$BLOCKS", "CL_TRUE" if blocks else "CL_FALSE")
        self.lines.append(call.replace("$EVENTS", f"{len(waits)}, {listed}, &{event.name}"))
        queue.events.append(event)
        if queue.is_in_order or "Barrier" in call:
            queue.fence = event
        self.unflushed.add(queue)
        if blocks:
            self.complete |= behind([event])
            self.unflushed.clear()
        return event

    def marker(self, queue: Queue, waits: Sequence[Event] = ()) -> Event:
        return self.enqueue(queue, "CHECK(clEnqueueMarkerWithWaitList($QUEUE, $EVENTS));", waits)

    def barrier(self, queue: Queue, waits: Sequence[Event] = ()) -> Event:
        return self.enqueue(queue, "CHECK(clEnqueueBarrierWithWaitList($QUEUE, $EVENTS));", waits)

    def command(
        self,
        call: str,
        reads: Sequence[History] = (),
        writes: Sequence[History] = (),
        queue: Queue | None = None,
    ) -> Event:
        queue = queue or self.random.choice(self.queues)
        waits = []
        for earlier in dict.fromkeys(e for h in (*reads, *writes) for e in h.conflicts(h in writes)):
            fence = queue.fence
            if earlier in self.complete or (fence and (earlier is fence or earlier in fence.ancestors)):
                continue
            way = self.random.choice(["list"] * 5 + ["marker", "barrier", "host"])
            if way == "host":
                self.wait(earlier)
            elif way == "barrier":
                self.barrier(queue, [] if earlier.queue is queue else [earlier])
            else:
                waits.append(self.marker(earlier.queue) if way == "marker" and earlier.queue else earlier)
        if self.chance(0.15):
            waits.append(
                self.random.choice(self.unset) if self.unset and self.chance(0.4) else self.user_event()
            )
        event = self.enqueue(queue, call, waits, blocks="$BLOCKS" in call and self.chance(0.25))
        for history in reads:
            history.readers.append(event)
        for history in writes:
            history.writer, history.readers = event, []
        return event

    def interlude(self) -> None:
        """Something that touches no memory."""
        queue = self.random.choice(self.queues)
        some = self.random.sample(self.events[-8:], min(len(self.events), self.random.randint(0, 2)))
        way = self.random.choice(["marker", "barrier", "set", "callback", "wait", "show", "show"])
        if way == "set" and self.unset:
            self.set_user_event(self.random.choice(self.unset))
        elif way == "marker":
            self.marker(queue, some)
        elif way == "barrier":
            self.barrier(queue, some)
        for event in some:
            if way == "callback":
                self.callback(event)
            elif way == "wait":
                self.wait(event)
            elif way == "show":
                self.show(event)

    def close(self) -> list[str]:
        """All lines, up to where every command is complete and every event and queue released."""
        for queue in self.queues:
            self.finish(queue)
        for event in self.random.sample(self.events, len(self.events) // 3):
            self.show(event)
        lines = [*self.lines, *self.closing_lines]
        for event in self.events:
            uses = [n for n, line in enumerate(lines) if re.search(rf"\b{event.name}\b", line)]
            if len(uses) == 1 and event.queue and self.chance(0.7):
                lines[uses[0]] = lines[uses[0]].replace(f"&{event.name}", "NULL")
            else:
                place = uses[-1] + 1 if self.chance(0.5) else len(lines)
                lines.insert(place, f"CHECK(clReleaseEvent({event.name}));")
        return [
            f"cl_event {', '.join(event.name for event in self.events)};",
            *lines,
            *(f"CHECK(clReleaseCommandQueue({queue.name}));" for queue in self.queues),
        ]
