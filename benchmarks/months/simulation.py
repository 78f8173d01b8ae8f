"""A scope in light use, day by day, and what became of the turns that it was told."""

import random
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from benchmarks.clock import SetClock
from spindle import Memory, NotFound
from spindle.results import Item

# After this day there is one turn a week. That saves time and changes no fading, since Spindle
# counts up to seven idle days as days in use.
LAST_BUSY_DAY = 130
_TURNS_A_DAY = 3
_WORKING_DAYS = 5  # day 0 is a Monday
_SUNDAY = 6

# The filler shares no subject with the labelled turns, and says nothing lasting about the user.
_FILLER = (
    "explain {topic} in two sentences",
    "what's the difference between {topic} and {other}?",
    "skimmed an article on {topic} earlier, pretty dense",
    "someone brought up {topic} in a podcast today",
    "give me three quiz questions on {topic}",
    "that diagram of {topic} was confusing",
    "giải thích ngắn gọn về {topic} được không?",
    "thanks, that makes sense",
)
_TOPICS = (
    "plate tectonics", "the Bronze Age collapse", "photosynthesis", "Roman aqueducts", "tides",
    "black holes", "the Silk Road", "coral reefs", "prime numbers", "the printing press",
    "glaciers", "bird migration", "Gothic cathedrals", "solar eclipses", "the Rosetta Stone",
    "monsoons", "steam engines", "fossils", "cuneiform", "auroras", "Viking longships", "comets",
)  # fmt: skip


class Simulation:
    """One scope with its clock. Each day is a conversation, and a night runs each Sunday."""

    def __init__(self, memory: Memory, clock: SetClock) -> None:
        self.memory, self.clock, self.day = memory, clock, 0
        self._start = clock.now

    def say(
        self,
        text: str,
        role: str = "user",
        *,
        author: str | None = None,
        conversation: str | None = None,
    ) -> tuple[Item, ...]:
        """Observe a turn a minute after the last one, and return what it stored or closed."""
        self.clock.advance(minutes=1)
        return self.memory.observe(text, role, author, conversation or f"day {self.day}").items

    def live_until(self, day: int) -> None:
        """Fill the days before `day` with unrelated turns, and stop on its morning."""
        while self.day < day:
            for text in _filler(self.day):
                self.say(text)
            if self.day % 7 == _SUNDAY:
                self.clock.advance(hours=12)
                self.memory.sleep()
            self.day += 1
            self.clock.now = self._start + timedelta(days=self.day)

    @contextmanager
    def copy(self) -> Iterator[Memory]:
        """Open a throwaway copy of the store, so that asking questions leaves no trace in it."""
        with tempfile.TemporaryDirectory() as folder:
            store = shutil.copytree(self.memory.store, Path(folder) / "store")
            with Memory(store, clock=self.clock) as memory:
                yield memory


@contextmanager
def simulation() -> Iterator[Simulation]:
    """Start a simulation in an empty, temporary store."""
    clock = SetClock()
    with tempfile.TemporaryDirectory() as store, Memory(store, clock=clock) as memory:
        yield Simulation(memory, clock)


def as_they_are_now(memory: Memory, stored: Sequence[Item]) -> list[Item]:
    """Look items up again. A merged item gives its survivor, and a deleted one is left out."""
    found = []
    for item in stored:
        try:
            found.append(memory.get(item.id))
        except NotFound:
            continue
    return found


def quotes(page: str, items: Sequence[Item]) -> bool:
    """Tell whether a page has the words of any of the items, however it escapes or wraps them."""
    words = _words(page)
    return any(_words(item.text) in words for item in items)


def _words(text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold())
    return f" {' '.join(words)} "


def _filler(day: int) -> list[str]:
    if day > LAST_BUSY_DAY:
        count = 1 if day % 7 == 0 else 0
    else:
        count = _TURNS_A_DAY if day % 7 < _WORKING_DAYS else 0
    chance = random.Random(day)
    turns = []
    for template in chance.sample(_FILLER, count):
        topic, other = chance.sample(_TOPICS, 2)
        turns.append(template.format(topic=topic, other=other))
    return turns
