"""A mean-pooled sentence embedder that runs here, on ONNX Runtime."""

import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer

from spindle import progress, telemetry
from spindle.cores import usable_cores
from spindle.errors import SpindleError
from spindle.models.embedder import Vectors, unit_length
from spindle.settings import EmbedderSettings

# On a CPU, batches of about this many tokens were the quickest: larger ones fall out of cache.
_BATCH_TOKENS = 512
_TOKENISED_AT_ONCE = 4096  # texts; bounds memory, and is plenty to sort by length within
# A model of prose makes more of "build And Run" than of the pieces of "buildandrun".
_WORD_JOINT = re.compile(r"\B(?:(?=[A-Z][a-z])(?<=[a-z])|(?=[A-Z][a-z]{2})(?<=[A-Z])|_\B)")


class OnnxEmbedder:
    def __init__(self, settings: EmbedderSettings) -> None:
        self._settings = settings
        self.identity = f"onnx:{settings.model}:{settings.file}"
        self.room = settings.max_tokens - 2  # [CLS] and [SEP]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._tokenise(texts)]

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return _run(self._session_for_one, [self._framed(self._tokenise(texts)[0])])
        vectors: list[Any] = [None] * len(texts)
        run, done = partial(_run, self._session_for_many), 0
        pool = ThreadPoolExecutor(usable_cores())
        try:
            for start in range(0, len(texts), _TOKENISED_AT_ONCE):
                encodings = self._tokenise(texts[start : start + _TOKENISED_AT_ONCE])
                tokens = [self._framed(encoding) for encoding in encodings]
                batches = list(_batches([len(ids) for ids in tokens]))
                results = pool.map(run, ([tokens[i] for i in batch] for batch in batches))
                for batch, result in zip(batches, results, strict=True):
                    for i, vector in zip(batch, result, strict=True):
                        vectors[start + i] = vector
                    done += len(batch)
                    progress.advance("passages", done, len(texts))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for them all
        return np.stack(vectors)

    def _tokenise(self, texts: Sequence[str]) -> list[Encoding]:
        texts = [_WORD_JOINT.sub(" ", text) for text in texts]
        if len(texts) == 1:  # a question: waking the thread pool would cost more than the work
            return [self._tokenizer.encode(texts[0], add_special_tokens=False)]
        return list(self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False))

    def _framed(self, encoding: Encoding) -> list[int]:
        encoding.truncate(self.room)
        return list(self._tokenizer.post_process(encoding).ids)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        path = self._fetch("tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(path)
        except Exception as error:  # it raises nothing narrower
            raise _damaged(path) from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _session_for_one(self) -> Any:
        return self._session(threads=0)  # as many as there are cores

    @cached_property
    def _session_for_many(self) -> Any:
        """A batch to each core is quicker than all the cores on each batch in turn."""
        return self._session(threads=1)

    def _session(self, threads: int) -> Any:
        path = self._fetch(self._settings.file)
        telemetry.opt_out()
        import onnxruntime

        onnxruntime.set_default_logger_severity(3)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        try:
            return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise _damaged(path) from error

    def _fetch(self, name: str) -> str:
        """A file of the model. The network is used only if it is not on disk."""
        model = self._settings.model
        if (folder := Path(model).expanduser()).is_dir():
            if not (folder / name).is_file():
                raise SpindleError(f"The embedder's folder {folder} has no {name}.")
            return str(folder / name)
        telemetry.opt_out()
        import huggingface_hub

        try:
            if isinstance(cached := huggingface_hub.try_to_load_from_cache(model, name), str):
                return cached
            logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
            progress.advance(f"downloading {model}", 0, 1)
            return str(huggingface_hub.hf_hub_download(model, name))
        except Exception as error:  # the Hub's, its HTTP client's, or the disk's
            raise SpindleError(
                f"Cannot download {name} of the embedder {model} from huggingface.co "
                f"({type(error).__name__}). Check the name and connect once, or set "
                "embedder.model to a folder that holds the model."
            ) from error


def _run(session: Any, batch: list[list[int]]) -> Vectors:
    ids = np.zeros((len(batch), max(map(len, batch))), dtype=np.int64)
    mask = np.zeros_like(ids)
    for row, tokens in enumerate(batch):
        ids[row, : len(tokens)] = tokens
        mask[row, : len(tokens)] = 1
    offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    inputs = {wanted.name: offered[wanted.name] for wanted in session.get_inputs()}
    states = session.run(None, inputs)[0]
    return unit_length(np.einsum("btd,bt->bd", states, mask.astype(np.float32)))


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Positions, grouped by length so that little is padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    yield batch


def _damaged(path: str) -> SpindleError:
    return SpindleError(f"The embedder's file {path} is damaged. Delete it and try again.")
