"""A model in one role: cache → budget → call → check."""

import hashlib
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from spindle.ids import digest
from spindle.models.gateway import ModelFault, attempted
from spindle.models.llm.breaker import Breaker
from spindle.models.llm.completion import Completion, Message, complete
from spindle.models.llm.meter import Meter, OverBudget, Spend, listing
from spindle.models.llm.prompts import Job, Prompt
from spindle.models.llm.replies import Reply
from spindle.models.tokens import count_tokens
from spindle.settings.llm import Endpoint
from spindle.store.replies import NOTES

T = TypeVar("T")
R = TypeVar("R")

_SMALLEST_WINDOW = 128  # tokens
_PICTURE_TOKENS = 1600  # about what providers charge for a page
_USUAL_REPLY = 0.3  # of the most that is allowed; for estimates
_CACHEABLE = 4000  # characters; providers cache no prefix of under about 1,000 tokens
_AHEAD = 4  # times the concurrency; so many results may wait for an earlier, slow one
_TIMED_OUT = 408
_WAKE = 0.5  # seconds
_SHORTEST_KEY = 12  # characters; a local server's "none" or "ollama" is no secret


@dataclass(frozen=True)
class Query(Generic[T]):
    fields: Mapping[str, str]
    read: Callable[[Reply], T]  # raises `ModelFault` at a reply that is of no use
    picture: bytes | None = None


class Cache(Protocol):
    """The store's `Replies`, or those of them that were carried to another machine."""

    def get(self, keys: Collection[str]) -> dict[str, bytes]: ...

    def of(self, owner: str) -> dict[str, bytes]: ...

    def put(self, replies: Mapping[str, bytes], owner: str) -> None: ...

    def drop(self, owner: str) -> None: ...


@dataclass
class Account:
    """What the models of one run share."""

    meter: Meter
    replies: Cache
    prompts: Mapping[Job, Prompt]
    estimating: bool
    cached: int = 0
    undone: Counter[Job] = field(default_factory=Counter)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # by model and cause
    lock: threading.Lock = field(default_factory=threading.Lock)


class Model:
    def __init__(self, endpoint: Endpoint, breaker: Breaker, account: Account) -> None:
        self.name = endpoint.model or ""
        self.prompts = account.prompts
        self._endpoint, self._breaker, self._account = endpoint, breaker, account
        self._window, self._json_mode = endpoint.window, True
        self._openings: dict[int, threading.Event] = {}

    def ask(self, job: Job, pose: Callable[[int], Query[T]], owner: str = NOTES) -> T | None:
        """`pose` is given the tokens that it may fill, and fewer if that was too long."""
        try:
            return self._shrinking(job, pose, owner)
        except (ModelFault, OverBudget, _Skipped) as cause:
            with self._account.lock:
                self._account.undone[job] += 1
                self._account.faults[self.name, str(cause)] += isinstance(cause, ModelFault)
            return None

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map`, a few at a time. The threads are daemons, so Ctrl-C waits for no server. Each wait
        has a timeout, since once polars is loaded Ctrl-C interrupts none without."""
        places = threading.Semaphore(self._endpoint.concurrency)
        begun: deque[Future[R]] = deque()

        def run(item: T, result: Future[R]) -> None:
            try:
                result.set_result(work(item))
            except BaseException as error:  # noqa: BLE001 - raised in the caller's thread
                result.set_exception(error)
            places.release()

        def first() -> R:
            while not wait([begun[0]], _WAKE).done:
                pass
            return begun.popleft().result()

        for item in items:
            while not places.acquire(timeout=_WAKE):
                pass
            begun.append(Future())
            threading.Thread(target=run, args=(item, begun[-1]), daemon=True).start()
            while begun and (begun[0].done() or len(begun) > _AHEAD * self._endpoint.concurrency):
                yield first()
        while begun:
            yield first()

    @cached_property
    def is_blind(self) -> bool:
        """Known to take no pictures. A model that LiteLLM does not list is tried."""
        listed = listing(self._endpoint)
        return bool(listed) and not self._endpoint.api_base and not listed.get("supports_vision")

    def _shrinking(self, job: Job, pose: Callable[[int], Query[T]], owner: str) -> T:
        window, refused = self._window, None
        while window >= _SMALLEST_WINDOW:
            if (query := pose(window)).fields != refused:
                try:
                    result = self._answer(job, query, owner)
                except ModelFault as fault:
                    if fault.sort != "too_long":
                        raise
                    refused = query.fields
                else:
                    self._window = min(self._window, window)
                    return result
            window //= 2
        self._breaker.note(job, too_long := ModelFault("the prompt is too long for it", "too_long"))
        raise too_long

    def _answer(self, job: Job, query: Query[T], owner: str) -> T:
        account, prompt = self._account, self.prompts[job]
        message = Message(*prompt.filled(query.fields), query.picture, prompt.max_tokens)
        picture = query.picture and hashlib.sha256(query.picture).hexdigest()
        key = digest(self.name, message.opening, message.text, picture, prompt.reply)

        def read(content: str) -> T:
            return query.read(Reply.of(content, as_json=prompt.reply == "json"))

        if kept := account.replies.get([key]).get(key):
            with account.lock:
                account.cached += 1
            return read(kept.decode())
        if self._breaker.stops(job) or account.meter.reached:
            raise _Skipped
        tokens = count_tokens(message.opening + message.text) + _PICTURE_TOKENS * bool(picture)
        most = int(self._endpoint.options.get("max_tokens", prompt.max_tokens))
        if account.estimating:
            account.meter.add(Spend.of_call(self._endpoint, tokens, int(most * _USUAL_REPLY)))
            raise _Skipped
        with self._breaker.admitted(), self._primed(message.opening):
            if self._breaker.stops(job):
                raise _Skipped
            try:
                with account.meter.holding(Spend.of_call(self._endpoint, tokens, most)):
                    content = self._paid_for(message, tokens, as_json=prompt.reply == "json")
                result = read(content)
            except ModelFault as fault:
                if fault.sort != "too_long":
                    self._breaker.note(job, fault)
                raise
            self._breaker.note(job, None)
        account.replies.put({key: content.encode(errors="replace")}, owner)
        return result

    def _paid_for(self, message: Message, tokens: int, *, as_json: bool) -> str:
        reply = self._call(message, tokens, json_mode=as_json and self._json_mode)
        used = reply.input_tokens or tokens, reply.output_tokens or count_tokens(reply.content)
        self._account.meter.add(Spend.of_call(self._endpoint, *used, reply.billed))
        if not reply.is_whole:
            raise ModelFault("its reply was cut short")
        key = self._endpoint.api_key and self._endpoint.api_key.get_secret_value()
        if key and len(key) >= _SHORTEST_KEY and key in reply.content:
            raise ModelFault("its reply quoted the key")
        return reply.content

    def _call(self, message: Message, tokens: int, *, json_mode: bool) -> Completion:
        meter, unanswered = self._account.meter, Spend.of_call(self._endpoint, tokens, 0)

        def call() -> Completion:
            try:
                return complete(self._endpoint, message, json_mode=json_mode)
            except Exception as error:
                if getattr(error, "status_code", None) == _TIMED_OUT:  # and may be billed
                    meter.add(unanswered)
                raise

        def pause(seconds: float) -> bool:
            return self._breaker.down.wait(seconds) or bool(meter.passed_by(*meter.held))

        try:
            return attempted(call, self._endpoint.retries, pause)
        except ModelFault as fault:
            if fault.sort != "refused" or not json_mode:
                raise
        reply = self._call(message, tokens, json_mode=False)  # some servers do not have it
        self._json_mode = False
        return reply

    @contextmanager
    def _primed(self, opening: str) -> Iterator[None]:
        """The first call with a long opening goes alone, so that the others find it cached."""
        own = threading.Event()
        first = self._openings.setdefault(hash(opening), own) if len(opening) > _CACHEABLE else own
        if first is not own:
            first.wait()
        try:
            yield
        finally:
            own.set()


class _Skipped(Exception):
    """No call was made."""
