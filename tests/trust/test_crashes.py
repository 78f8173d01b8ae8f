"""`kill -9` inside every kind of write. TRUST_KILLS=200 makes the long run, TRUST_SEED another."""

import os
import random
import signal
import sys
import time

import pytest

from tests.trust.jobs import NAMES, shared_jobs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")

KILLS = int(os.environ.get("TRUST_KILLS", len(NAMES)))
SEED = os.environ.get("TRUST_SEED", "0")


@pytest.fixture
def jobs(tmp_path_factory):
    return shared_jobs(tmp_path_factory.getbasetemp())


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_killed_job_loses_nothing_and_finishes_when_run_again(jobs, store, name):
    job, chance = jobs[name], random.Random(f"{SEED} {name}")
    kills, seconds = -(-KILLS // len(NAMES)), job.seconds
    while kills > 0:
        job.fresh_store(store)
        acknowledged = landed = 0
        # Later kills fall on the run that is clearing up after the first.
        while landed < min(kills, 3) and acknowledged < len(job.commands):
            left = job.left(store)
            with job.begin(store, commands=left) as child:
                time.sleep(chance.uniform(0, seconds))
                child.signal(signal.SIGKILL)
                outcomes = child.last_words()
            assert child.code in (0, -signal.SIGKILL) and all(map(job.succeeded, outcomes))
            acknowledged = len(job.commands) - len(left) + len(outcomes)
            landed += len(outcomes) < len(left)
            job.assert_whole(store, acknowledged)
        if landed:
            job.assert_finishes(store)
        else:
            seconds *= 0.8  # the machine was busier when the job was measured
        kills -= landed
