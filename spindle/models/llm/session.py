"""The language models of one run, and the account of what they cost and left undone."""

from pathlib import Path

from spindle.models.llm.budget import Meter
from spindle.models.llm.circuit_breaker import CircuitBreaker
from spindle.models.llm.model import Account, Model
from spindle.models.llm.prompts import Job, load_prompts
from spindle.results import Usage
from spindle.settings.llm import LLMSettings, Role
from spindle.store.cache.model_replies import ReplyCache

Server = tuple[object, ...]  # a model, its address and its key

_LEFT: dict[Job, str] = {
    "vision": "pages read without vision",
    "context": "passages without context",
    "verdict": "notes not judged",
    "summary": "summaries not written",
}


class Session:
    """Gives out a run's models, which share one budget and cache.

    Create it before reading what the models will be shown, so that the cache notices a `forget` in
    between. While `estimating` no model is called: a cached reply is used, and any other is counted
    and left undone.
    """

    def __init__(self, settings: LLMSettings, folder: Path, *, estimating: bool = False) -> None:
        prompts = load_prompts(settings.prompts)
        self.cache = ReplyCache(folder)
        self._begin(settings, Account(Meter(settings.budget), self.cache, prompts, estimating))

    def _begin(self, settings: LLMSettings, account: Account) -> None:
        self.settings, self.account = settings, account
        self.breakers: dict[Server, CircuitBreaker] = {}
        self._models: dict[Role, Model | None] = {}

    def _new_breaker(self, server: Server) -> CircuitBreaker:
        return CircuitBreaker()

    def model(self, role: Role) -> Model | None:
        """Return the model for a role, or None if the role has none."""
        if role not in self._models and (endpoint := self.settings.endpoint(role)):
            server = endpoint.model, endpoint.api_base, endpoint.api_key
            # Threads that come here together must end up with the same breaker and model.
            breaker = self.breakers.setdefault(server, self._new_breaker(server))
            self._models.setdefault(role, Model(endpoint, breaker, self.account))
        return self._models.get(role)

    def vision(self, mode: str) -> Model | None:
        """Return the model that reads pages under this `ingest.vision` mode, if there is one."""
        model = self.model("vision") if mode != "never" else None
        return None if model is None or model.lacks_vision else model

    def usage(self) -> Usage | None:
        """Return the totals for the report, or None if no model was asked anything."""
        account, spent = self.account, self.account.meter.spent
        if not (spent.calls or account.cached or account.undone):
            return None
        return Usage(
            calls=spent.calls,
            cached=account.cached,
            input_tokens=spent.input_tokens,
            output_tokens=spent.output_tokens,
            cost=None if spent.unpriced else round(spent.cost, 6),
            pending=0 if account.estimating else account.undone.total(),
            estimated=account.estimating,
            outage=any(breaker.tripped for breaker in self.breakers.values()),
            faults=tuple(self._fault_lines()),
            budget_reached=account.meter.reached,
        )

    def faults(self) -> dict[str, str]:
        """Describe each model's faults, each cause once. They quote no stored text."""
        by_model: dict[str, list[str]] = {}
        final = {cause for each in self.breakers.values() for cause in each.tripped.values()}
        for (model, cause, remedy), times in self.account.faults.items():
            outcome = "so it was given up on" if cause in final else f"{times:,}×"
            line = f"{cause[0].upper()}{cause[1:]}, {outcome}. {remedy}"
            by_model.setdefault(model, []).append(line.strip())
        return {model: " ".join(causes) for model, causes in by_model.items()}

    def pending(self) -> list[str]:
        """Describe the work that is left, and the budget if that is what stopped it."""
        account = self.account
        if account.estimating:
            limit = account.meter.exceeded_limit()
            verb = "may" if account.meter.spent.assumed_cost else "would"  # replies may state costs
            return [f"A real run {verb} stop at its budget of {limit}."] if limit else []
        lines = []
        if account.meter.reached:
            lines.append(f"The run reached its budget of {account.meter.reached}.")
        left = [f"{_LEFT[job]}: {count:,}" for job, count in account.undone.items() if job in _LEFT]
        if left:
            lines.append(f"Left for `spindle backfill`: {'; '.join(left)}.")
        return lines

    def warnings(self) -> list[str]:
        """Describe the faults and the work that is left, for a report."""
        return self._fault_lines() + self.pending()

    def _fault_lines(self) -> list[str]:
        return [f"The model {model} failed. {causes}" for model, causes in self.faults().items()]
