"""How every Spindle task is declared."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def stage(run_name: str | Callable[[], str]) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task whose result Prefect neither caches nor keeps, whatever its settings say.

    Results hold the user's text, and the store already knows what is done.
    """

    def declare(function: Callable[P, R]) -> Task[P, R]:
        return task(task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)(function)

    return declare
