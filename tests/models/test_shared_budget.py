"""A model's budget, usage and cache, when files go to other machines."""

import pickle
import tempfile
from contextlib import closing

import pytest
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from spindle import Memory, Settings
from spindle.clock import system_clock
from spindle.errors import WorkerDied
from spindle.ingest import stages
from spindle.ingest.file_workers import FileWorkers
from spindle.ingest.run import IngestRun, Tally
from spindle.store.cache.model_replies import ReplyCache
from spindle.store.scope import Scope
from spindle.store.source_changes import read_sources


class Pickling:
    """A runner whose workers get and give copies, and start every task at once."""

    scratch = staticmethod(tempfile.gettempdir)

    def __init__(self):
        self.on_connecting = self.on_task = lambda *_: None

    def capacity(self):
        self.on_connecting()
        return 1

    def call(self, stage, work, host):
        self.on_task(stage, work)
        return pickle.loads(pickle.dumps(stage(*pickle.loads(pickle.dumps((work, host))))))


@pytest.fixture
def runner():
    return Pickling()


@pytest.fixture
def ingest(server, store, docs, runner):
    def run(cluster=None, dry_run=False, **llm):
        settings = Settings(llm=server.llm(**llm), cluster=cluster or {})
        run = IngestRun(Scope.at(store, "default"), settings, system_clock, dry_run=dry_run)
        with closing(FileWorkers(run, runner)) as workers:
            return stages.in_order(run, stages, workers, [docs])

    return run


@pytest.fixture
def fleets(manual):
    return lambda *sizes: [manual(size, f"fleet-{n}.md") for n, size in enumerate(sizes)]


def test_the_budget_holds_across_files_and_is_used_up(ingest, fleets, server):
    fleets(*[4] * 6)
    report = ingest(budget={"calls": 10})
    assert len(server.calls) == report.usage.calls == report.counts["contexts"] == 10
    assert (report.usage.pending, report.usage.cached) == (14, 0)
    assert "budget of 10 calls" in report.warnings[0]


@pytest.mark.parametrize(
    ("usage", "dollars"), [({"cost": 0.6}, 0.6), ({"cost": 0.02}, 0.02), ({}, 150 / 200_000)]
)
@pytest.mark.long
def test_the_budget_holds_across_files_for_a_model_with_no_price(
    ingest, fleets, server, usage, dollars
):
    server.script = lambda call: server.Raw(text='{"context": "Zanzibar"}', usage=usage)
    fleets(*[8] * 6)
    budget = 1 if usage else 0.04
    report = ingest(budget={"cost": budget})
    assert budget / 4 < dollars * len(server.calls) <= budget
    assert report.usage.calls == len(server.calls) and "llm.budget.cost" in report.warnings[0]


def test_a_file_that_needs_more_than_its_share_gets_it_and_pays_once(ingest, fleets, server):
    fleets(9, 1, 1, 1)
    report = ingest(budget={"calls": 12})
    assert len(server.calls) == report.counts["contexts"] == 12
    assert (report.usage.cached, report.warnings) == (0, ())


def test_replies_come_back_to_the_cache_and_go_out_again(ingest, fleets, server, monkeypatch):
    fleets(3, 3)
    assert ingest(dry_run=True).usage.calls == 6 and not server.calls
    with monkeypatch.context() as patch:
        patch.setattr(IngestRun, "commit", lambda *_: Tally())
        ingest()
    usage = ingest().usage
    assert (usage.calls, usage.cached, len(server.calls)) == (0, 6, 6)


def test_an_edit_keeps_the_stored_contexts(ingest, manual, server):
    manual(5)
    ingest()
    manual(6)
    report = ingest()
    assert (len(server.calls), report.counts["embedded"]) == (6, 1)


@pytest.mark.long
def test_the_cached_replies_of_a_file_with_forgotten_text_are_dropped(ingest, write, store, traces):
    text = "# One\n\nOtters float.\n\n# Two\n\nThe code of the safe is in the blue book."
    write("a.md", text)
    ingest()
    with Memory(store) as memory:
        memory.forget(memory.recall("code of the safe")[0].id)
    scope = Scope.at(store, "default")
    [source] = scope.read(read_sources)
    ReplyCache(scope.folder).put({"a page": text.encode()}, source.id)
    assert traces("blue book")
    write("a.md", text + "\n\n# Three\n\nPuffins nest.")
    ingest()
    assert traces("blue book") == []


def test_a_wrong_key_is_met_only_by_the_files_that_were_already_out(ingest, fleets, server):
    server.script = lambda call: server.Raw(401)
    fleets(*[2] * 10)
    report = ingest()
    assert len(server.calls) <= 4 and report.usage.outage and report.counts["added"] == 10
    assert "given up on" in report.warnings[0]


@pytest.mark.parametrize(("megabytes", "most"), [(256, 4), (0.0002, 2), (0.00001, 1)])
@pytest.mark.long
def test_only_so_many_files_and_bytes_are_out_at_once(
    ingest, fleets, runner, monkeypatch, megabytes, most
):
    out, start_more = [], FileWorkers._start_more

    def counting(workers, chain):
        start_more(workers, chain)
        out.append(len(workers._started))

    monkeypatch.setattr(FileWorkers, "_start_more", counting)
    fleets(*[2] * 8)
    assert ingest(cluster={"in_flight_mb": megabytes}).counts["added"] == 8
    assert max(out) == most


def test_a_file_that_vanishes_after_the_plan_fails_alone(ingest, fleets, runner):
    gone, _ = fleets(1, 1)
    runner.on_connecting = lambda: gone.unlink(missing_ok=True)
    report = ingest()
    assert "no such file" in report.failures[0].cause and report.counts["added"] == 1


def test_a_file_that_kills_its_workers_takes_no_other_of_its_group_with_it(
    store, docs, fleets, runner
):
    def dying(stage, work):
        if stage is stages.embed and "fleet-7.md" in [file.change.name for file in work.files]:
            raise WorkerDied("its workers died")

    runner.on_task = dying
    fleets(*[1] * 34)
    run = IngestRun(Scope.at(store, "default"), Settings(), system_clock)
    report = stages.in_order(run, stages, FileWorkers(run, runner), [docs])
    [failure] = report.failures
    assert failure.input.endswith("fleet-7.md") and report.counts["added"] == 33


@pytest.mark.long
def test_many_small_files_share_tasks_but_leave_groups_for_every_worker(
    ingest, fleets, write, runner, server
):
    groups = []
    runner.capacity = lambda: 2
    runner.on_task = lambda stage, work: stage is stages.extract and groups.append(len(work))
    fleets(*[1] * 39)
    write("long.md", "Otters float on their backs." + "\n" * 20_000)
    report = ingest()
    assert len(server.calls) == report.counts["contexts"] == sum(groups) == 40
    assert max(groups) == 5 and groups.count(1) == 1


@pytest.mark.long
def test_the_budget_holds_across_groups_of_files(ingest, fleets, server):
    fleets(*[1] * 36)
    report = ingest(budget={"calls": 20})
    assert len(server.calls) == report.counts["contexts"] == 20
    assert (report.counts["added"], report.usage.pending) == (36, 16)


def test_a_dead_model_costs_a_group_no_file(ingest, fleets, server):
    server.script = lambda call: server.Raw(401)
    fleets(*[1] * 36)
    report = ingest()
    assert len(server.calls) <= 4 and report.usage.outage and report.counts["added"] == 36
    assert report.usage.pending == 36


def test_memory_ingests_on_this_machine_whatever_the_cluster(store, manual, free_port):
    settings = Settings(cluster={"scheduler": f"tcp://127.0.0.1:{free_port()}"})
    assert Memory(store, settings=settings).ingest(manual()).counts["added"] == 1


@pytest.mark.parametrize("is_on_workers", [True, False])
@pytest.mark.long
def test_an_edit_keeps_only_the_replies_about_pages_that_stay(
    ingest, modelled, docs, is_on_workers
):
    def calls_to_ingest(*pages):
        canvas = Canvas(str(docs / "scan.pdf"))
        for page in pages:
            picture = Image.new("RGB", (600, 600), "white")
            ImageDraw.Draw(picture).rectangle((100, 100, 300, 500), page)
            canvas.drawImage(ImageReader(picture), 50, 300, 480, 480)
            canvas.showPage()
        canvas.save()
        report = ingest(context=False) if is_on_workers else modelled(context=False).ingest(docs)
        return report.usage.calls

    assert calls_to_ingest("red", "blue") == 2
    assert calls_to_ingest("red", "green") == 1
    assert calls_to_ingest("red", "green", "blue") == 1
