import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from spindle import Memory, Settings, SpindleError, SpindleWarning
from spindle.models.embedder import load_embedder

KEY = "sk-test-0042"


@pytest.fixture(scope="module")
def server():
    """OpenAI's embeddings API on loopback, in front of the real local model."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            vectors = load_embedder(Settings().embedder).embed(texts).tolist()
            data = [
                {"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)
            ]
            known = self.headers["Authorization"] == f"Bearer {KEY}"
            refusal = {"error": {"message": f"bad key {self.headers['Authorization']}"}}
            self.send_response(200 if known else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"data": data[::-1], "model": "m"} if known else refusal).encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/v1"
        http.shutdown()


def hosted(server, key=KEY):
    return Settings(
        embedder={"provider": "litellm", "model": "openai/m", "api_base": server, "api_key": key}
    )


def test_vectors_come_back_in_the_order_of_their_texts():
    embedder = load_embedder(Settings().embedder)
    texts = [
        "a long sentence about sailing ships " * 9,
        "cat",
        "tax law and accounts",
        "cat " * 900,
    ]
    alone = np.concatenate([embedder.embed([text]) for text in texts])
    assert np.diag(embedder.embed(texts) @ alone.T) == pytest.approx(1, abs=0.03)


def test_an_embedder_behind_litellm_ingests_and_recalls(server, store, write):
    memory = Memory(store, settings=hosted(server))
    memory.ingest(
        write("r.jsonl", [{"text": "She drives a red Toyota."}, {"text": "Lunch is at noon."}])
    )
    assert "Toyota" in memory.recall("what car does she own")[0].text

    locked_out = Memory(store, settings=hosted(server, "sk-wrong"))
    with pytest.warns(SpindleWarning, match="without vectors.*api_key") as caught:
        assert "Lunch" in locked_out.recall("lunch")[0].text
    assert "sk-wrong" not in str(caught[0].message)
    with pytest.raises(SpindleError, match="did not answer"):
        locked_out.ingest(write("more.md", "Tea is at four."))


def test_another_embedder_is_refused_for_reading_and_writing(server, memory, store, write):
    memory.ingest(write("a.md", "Lunch is at noon."))
    other = Memory(store, settings=hosted(server))
    for call in (
        lambda: other.recall("lunch"),
        lambda: other.ingest(write("b.md", "Tea is at four.")),
    ):
        with pytest.raises(SpindleError, match=r"all-MiniLM.*spindle backfill"):
            call()
    assert len(memory.items()) == 1


def test_with_no_network_and_no_model_the_error_says_what_to_do(
    store, write, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = ["-m", "spindle", "ingest", "--direct", "--store", store, write("a.md", "Hello.")]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "connect once" in done.stderr.splitlines()[-1]
