"""The name of this machine's time zone, which is the default of the `timezone` setting."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from spindle.clock import system_clock

_WEEKS = 53  # of offsets to compare, so that two zones must agree on summer time as well
_UNKNOWN_ZONE = (LookupError, ValueError, OSError)


def machine_zone() -> str:
    """Return the zone that `TZ` names, or else the system's.

    It is always a name, since Prefect's schedules and Dask's workers take nothing else. A machine
    with no named zone (`TZ=ICT-7`, or a copied /etc/localtime) gets one that keeps the same time.
    """
    return _zone_under(os.environ.get("TZ"))


@cache
def _zone_under(variable: str | None) -> str:
    with suppress(*_UNKNOWN_ZONE):
        if variable:
            return ZoneInfo(variable.removeprefix(":")).key
    now = system_clock()
    local = [(now - timedelta(weeks=week)).astimezone() for week in range(_WEEKS)]
    for name in _candidates(local[0].utcoffset() or timedelta()):
        with suppress(*_UNKNOWN_ZONE):
            zone = ZoneInfo(name)
            if all(at.astimezone(zone).utcoffset() == at.utcoffset() for at in local):
                return name
    return "UTC"


def _candidates(offset: timedelta) -> Iterator[str]:
    """Yield the likeliest names first. The system's own is stale in many containers."""
    import tzlocal

    # Or it would warn of a stale /etc/timezone on every command.
    logging.getLogger("tzlocal").addHandler(logging.NullHandler())
    with suppress(*_UNKNOWN_ZONE):
        if name := tzlocal.get_localzone_name():
            yield name
    hours = offset // timedelta(hours=1)
    yield f"Etc/GMT{-hours:+d}" if hours else "UTC"  # these names have the sign reversed
    yield from sorted(name for name in available_timezones() if "/" in name)
