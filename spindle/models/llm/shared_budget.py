"""Hold one model budget across several machines.

Each task goes to its worker with a share of the budget and its sources' cached replies. What was
spent and answered comes back.
"""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from spindle.models.litellm_retries import ModelFault
from spindle.models.llm.budget import Meter, Rates, Spend
from spindle.models.llm.circuit_breaker import CircuitBreaker
from spindle.models.llm.model import Account
from spindle.models.llm.prompts import Job, Prompt
from spindle.models.llm.session import Server, Session
from spindle.settings.llm import LLMSettings

_CallResult = tuple[str, ModelFault | None]  # a call's job, and how it failed


@dataclass(frozen=True, eq=False)
class BudgetShare:
    """All that a worker needs to call the models for some sources."""

    settings: LLMSettings
    prompts: Mapping[Job, Prompt]
    estimating: bool
    allowance: Spend
    withheld: Spend  # the rest of the budget
    is_whole: bool
    rates: Rates
    reached: str | None
    tripped: dict[Server, dict[str | None, str]]
    replies: dict[str, dict[str, bytes]]  # by source


@dataclass(frozen=True)
class ShareUsage:
    """What a worker spent of its share, with its faults and new replies."""

    spent: Spend
    rates: Rates
    reached: str | None
    cached: int
    undone: Counter[Job]
    faults: Counter[tuple[str, str, str]]
    calls: dict[Server, list[_CallResult]]
    replies: dict[str, dict[str, bytes]]  # the new ones, by source
    dropped: set[str]  # the sources whose earlier replies are to be erased
    reused: set[str]  # the keys of the cached replies that it found


class SharedBudget:
    """Divides a session's budget. The shares that are out never exceed what is left of it."""

    def __init__(self, session: Session) -> None:
        self._session, self._account = session, session.account
        self._out: list[BudgetShare] = []
        self._turn = threading.Lock()  # held to take a share, and for as long as the whole is out
        self._changed = threading.Condition()

    @contextmanager
    def share(self, owners: Collection[str], among: int) -> Iterator[BudgetShare]:
        """Lend an equal part of what is left, as one of `among` that may be out at once."""
        with self._turn:
            share = self._take(owners, among)
        with self._until_returned(share):
            yield share

    @contextmanager
    def whole(self, owners: Collection[str]) -> Iterator[BudgetShare]:
        """Wait until every share is back, and lend all that is left. Others wait meanwhile."""
        with self._turn:
            with self._changed:
                self._changed.wait_for(lambda: not self._out)
            with self._until_returned(share := self._take(owners, 1)):
                yield share

    def record(self, usage: ShareUsage, *, had_whole: bool) -> bool:
        """Add a worker's usage to the session's, before its share is returned.

        Return False if only the share ran out, so that the work should be done again.
        """
        account = self._account
        with self._changed:
            account.meter.add(usage.spent)
            account.meter.add_rates(usage.rates)
            account.replies.get(usage.reused)  # so that the cache knows that they are in use
            for owner in usage.dropped:
                account.replies.drop(owner)
            for owner, replies in usage.replies.items():
                account.replies.put(replies, owner)
            for server, calls in usage.calls.items():
                for job, fault in calls:
                    self._session.breakers.setdefault(server, CircuitBreaker()).record(job, fault)
            if usage.reached and not account.meter.reached and not had_whole:
                # The next try finds these in the cache and counts them, but they were paid for.
                account.count_cached(-sum(map(len, usage.replies.values())))
                return False
            account.meter.reached = account.meter.reached or usage.reached
            account.count_cached(usage.cached)
            account.undone += usage.undone
            account.faults += usage.faults
            return True

    def _take(self, owners: Collection[str], among: int) -> BudgetShare:
        account, budget = self._account, self._session.settings.budget
        with self._changed:
            used = sum((share.allowance for share in self._out), account.meter.spent)
            parts = max(among - len(self._out), 1)
            calls = max((budget.calls or 0) - used.calls, 0) // parts
            tokens = max(budget.tokens - used.input_tokens - used.output_tokens, 0) // parts
            cost = max(budget.cost - used.cost - used.assumed_cost, 0) / parts
            share = BudgetShare(
                self._session.settings,
                account.prompts,
                account.estimating,
                Spend(calls, tokens, cost=cost),
                Spend((budget.calls or 0) - calls, budget.tokens - tokens, cost=budget.cost - cost),
                among == 1 and not self._out,
                account.meter.rates,
                account.meter.reached,
                {server: dict(each.tripped) for server, each in self._session.breakers.items()},
                {owner: account.replies.of(owner) for owner in owners},
            )
            self._out.append(share)
        return share

    @contextmanager
    def _until_returned(self, share: BudgetShare) -> Iterator[None]:
        try:
            yield
        finally:
            with self._changed:
                self._out.remove(share)
                self._changed.notify_all()


class WorkerSession(Session):
    """A session on a worker, limited to one share. It opens no file."""

    def __init__(self, share: BudgetShare) -> None:
        meter = Meter(share.settings.budget, share.withheld, is_shared=not share.is_whole)
        meter.reached, meter.rates = share.reached, share.rates
        self._share, self._replies = share, _InMemoryReplies(share.replies)
        self._calls: dict[Server, list[_CallResult]] = {}
        self._begin(share.settings, Account(meter, self._replies, share.prompts, share.estimating))

    def usage_of_share(self) -> ShareUsage:
        """Return what is to be sent back to the `SharedBudget`."""
        account, replies = self.account, self._replies
        return ShareUsage(
            account.meter.spent,
            account.meter.rates,
            account.meter.reached,
            account.cached,
            account.undone,
            account.faults,
            self._calls,
            replies.new,
            replies.dropped,
            replies.reused,
        )

    def _new_breaker(self, server: Server) -> CircuitBreaker:
        breaker = _RecordingBreaker(self._calls.setdefault(server, []))
        breaker.tripped |= self._share.tripped.get(server, {})
        return breaker


class _RecordingBreaker(CircuitBreaker):
    """Keeps each result for the main breaker, so that faults in a row count across files."""

    def __init__(self, calls: list[_CallResult]) -> None:
        super().__init__()
        self._calls = calls

    def record(self, job: str, fault: ModelFault | None) -> None:
        # A copy, since the fault's traceback and causes can quote the key.
        self._calls.append((job, fault and ModelFault(fault.cause, fault.kind)))
        super().record(job, fault)


class _InMemoryReplies:
    """The cached replies of some sources, and the changes to them."""

    def __init__(self, by_owner: Mapping[str, Mapping[str, bytes]]) -> None:
        self._known = {owner: dict(replies) for owner, replies in by_owner.items()}
        self.new: dict[str, dict[str, bytes]] = {}
        self.dropped: set[str] = set()
        self.reused: set[str] = set()

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        found = {key: known[key] for known in self._known.values() for key in keys if key in known}
        self.reused.update(found)
        return found

    def of(self, owner: str) -> dict[str, bytes]:
        return dict(self._known[owner])

    def put(self, replies: Mapping[str, bytes], owner: str) -> None:
        self._known[owner].update(replies)
        self.new.setdefault(owner, {}).update(replies)

    def drop(self, owner: str) -> None:
        self._known[owner] = {}
        self.new.pop(owner, None)
        self.dropped.add(owner)
