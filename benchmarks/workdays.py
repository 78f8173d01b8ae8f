"""Synthetic turns for a simulated year: a developer's working days, from templates."""

import random
from collections.abc import Iterator

FACTS = (
    "The ledger database listens on port 5433.",
    "Our office is in Hải Châu.",
    "The release branch is called trunk.",
    "Máy chủ sao lưu đặt ở Cần Thơ.",
)
PREFERENCES = ("I prefer short commit messages.", "Tôi thích họp vào buổi chiều.")
OPEN_TASKS = ("TODO: renew the wildcard certificate", "Remind me to archive the 2019 contracts.")
_SIGHTS = ("heron", "tortoise", "accordion", "kite", "tandem", "unicycle", "falcon", "canoe")
_PLACES = ("harbour", "bakery", "library", "station", "market")
# Passing events, alike but for what they name. Every other one is recalled now and then.
EVENTS = {
    f"{sight} {place}": f"Yesterday I saw a {sight} outside the {place}."
    for sight, place in zip(_SIGHTS, _PLACES * 2, strict=False)
}

_SYSTEMS = ("checkout", "search", "billing", "gateway", "importer", "scheduler", "mailer", "ledger")
_PEOPLE = ("Lan", "Minh", "Priya", "Omar", "Sofia", "Kenji", "Hoa", "Tomas")
_TROUBLES = ("timed out", "ran out of memory", "dropped requests", "restarted twice", "was slow")
_CAUSES = ("a cold cache", "a bad index", "a noisy neighbour", "a retry storm", "a full disk")
_SMALL_TALK = ("hi", "thanks!", "ok", "good morning", "cảm ơn nhé", "great, thanks")
_EXCHANGES = (
    ("The {system} {trouble} this morning, around request {n}.", "That looks like {cause}."),
    (
        "Had a call with {person} about the {system} today.",
        "Noted. {person} raised {cause} before.",
    ),
    ("Why has the {system} {trouble} in build {n}?", "Build {n} shows signs of {cause}."),
    ("{person} and I paired on the {system} for {k} hours.", "Good. Did {cause} come up?"),
    ("Sáng nay {person} báo {system} bị lỗi ở lượt chạy {n}.", "Lượt {n} có vẻ do quá tải."),
)
_EXCHANGES_A_DAY = 5


def workday(number: int) -> Iterator[tuple[str, str]]:
    """Roles and texts. A piece of work is begun each Monday, and closed each Friday."""
    chance = random.Random(number)
    yield "user", chance.choice(_SMALL_TALK)
    for _ in range(_EXCHANGES_A_DAY):
        words = {
            "system": chance.choice(_SYSTEMS),
            "person": chance.choice(_PEOPLE),
            "trouble": chance.choice(_TROUBLES),
            "cause": chance.choice(_CAUSES),
            "n": chance.randrange(1000, 9999),
            "k": chance.randrange(2, 6),
        }
        said, reply = chance.choice(_EXCHANGES)
        yield from (("user", said.format(**words)), ("assistant", reply.format(**words)))
    week, weekday = divmod(number, 7)
    work = f"{_SYSTEMS[week % len(_SYSTEMS)]} patch {week}"
    if weekday == 0:
        yield "user", f"TODO: ship the {work}"
    if weekday == 4:
        yield "user", f"/done {work}" if week % 4 else f"We shipped the {work}."
    yield "user", chance.choice(_SMALL_TALK)
