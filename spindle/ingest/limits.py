"""Refusing a file that is past a limit, in words that name the limit and its setting."""

from typing import Literal

from spindle.errors import Unreadable
from spindle.settings.limits import LimitSettings

Limit = Literal[
    "file_mb",
    "unpacked_mb",
    "pages",
    "megapixels",
    "cells",
    "nesting",
    "html_nesting",
    "stall_seconds",
    "memory_mb",
]

MILLION = 1_000_000  # bytes to a megabyte, and pixels to a megapixel
DEFAULT_LIMITS = LimitSettings()

_WORDING: dict[Limit, str] = {
    "file_mb": "it is larger than the limit of {} MB; split it",
    "unpacked_mb": "it unpacks to more than the limit of {} MB; split it",
    "pages": "it has more than the limit of {} pages; split it",
    "megapixels": "it has more than the limit of {} megapixels; scale it down",
    "cells": "it spans more than the limit of {} cells; split it, clear stray values",
    "nesting": "it is nested deeper than the limit of {} levels; flatten it",
    "html_nesting": "it is nested deeper than the limit of {} levels; close its tags",
    "stall_seconds": "its parser made no progress for the limit of {} seconds; save it again",
    "memory_mb": "its parser needed more than the limit of {} MB of memory; split it",
}


def past(limits: LimitSettings, name: Limit) -> str:
    most = format(getattr(limits, name), ",.12g")
    return f"{_WORDING[name].format(most)}, or raise limits.{name}"


def require_within(limits: LimitSettings, name: Limit, amount: float) -> None:
    """`amount` is in the setting's own unit."""
    if amount > getattr(limits, name):
        raise Unreadable(past(limits, name))
