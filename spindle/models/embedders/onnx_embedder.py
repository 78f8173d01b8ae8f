"""The default embedder, which runs locally on ONNX Runtime."""

import mmap
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from spindle import progress, telemetry
from spindle.cpu_cores import usable_cores
from spindle.errors import SpindleError
from spindle.models.embedders.base import (
    DEFAULT,
    Vectors,
    available_tokens,
    identity_of,
    unit_length,
)
from spindle.models.embedders.model_download import ModelFiles, damaged_file_error
from spindle.models.embedders.weights_fingerprint import FingerprintedIdentity
from spindle.settings import EmbedderSettings

_USUAL_WEIGHTS = (DEFAULT.file, "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MODES = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls"}
# A tensor kept in another file names it in the protobuf entry {key: "location", value: name}.
# Finding those bytes spares a dependency on the `onnx` package.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
# On a CPU, batches of about this many tokens were the quickest: larger ones fall out of cache.
_BATCH_TOKENS = 512
_TOKENISED_AT_ONCE = 4096  # texts; bounds memory, and is plenty to sort by length within
_FEW_TEXTS = 8  # such as a note's sentences: waking the tokenizer's threads would cost more
# A model of prose makes more of "build And Run" than of the pieces of "buildandrun".
_WORD_JOINT = re.compile(r"\B(?:(?=[A-Z][a-z])(?<=[a-z])|(?=[A-Z][a-z]{2})(?<=[A-Z])|_\B)")
_INPUTS: dict[str, Callable[[NDArray[np.int64], NDArray[np.int64]], NDArray[np.int64]]] = {
    "input_ids": lambda ids, mask: ids,
    "attention_mask": lambda ids, mask: mask,
    "token_type_ids": lambda ids, mask: np.zeros_like(ids),
    "position_ids": lambda ids, mask: mask.cumsum(axis=1) - 1,
}
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_POOLED = "sentence_embedding"  # the output of an export that includes the model's own pooling


class OnnxEmbedder:
    """An `Embedder` for a BERT-like model exported to ONNX."""

    def __init__(self, settings: EmbedderSettings) -> None:
        if settings.model == DEFAULT.model and settings.pooling == "auto":
            settings = settings.model_copy(update={"pooling": "mean"})  # known without asking
        self._settings = settings
        self._files = ModelFiles(settings.model)
        pooling = [] if settings.pooling == "mean" else [f"pooling={settings.pooling}"]
        self._name = identity_of(settings, settings.file, *pooling)
        self._identity = FingerprintedIdentity(
            self._name, settings.model, partial(_weight_files, wanted=settings.file)
        )

    @property
    def identity(self) -> str:
        is_pinned = self._settings.model == DEFAULT.model
        return self._name if is_pinned else self._identity.read()

    @cached_property
    def room(self) -> int:
        prefix = self._tokenizer.encode(self._settings.document_prefix)  # with [CLS] and [SEP]
        return available_tokens(len(prefix), self._settings)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._tokenise(texts)]

    def embed_question(self, text: str) -> Vectors:
        return np.asarray(self.embed([text], self._settings.query_prefix)[0])

    def embed(self, texts: Sequence[str], prefix: str | None = None) -> Vectors:
        prefix = self._settings.document_prefix if prefix is None else prefix
        if len(texts) == 1:
            tokens_of_one = self._token_ids(self._tokenise(texts, prefix)[0])
            return self._run(self._session_for_one, [tokens_of_one])
        vectors: list[Any] = [None] * len(texts)
        pool, done = ThreadPoolExecutor(usable_cores()), 0
        try:
            for start in range(0, len(texts), _TOKENISED_AT_ONCE):
                encodings = self._tokenise(texts[start : start + _TOKENISED_AT_ONCE], prefix)
                tokens = [self._token_ids(encoding) for encoding in encodings]
                batches = list(_batches([len(ids) for ids in tokens]))
                work = ([tokens[i] for i in batch] for batch in batches)
                results: Iterator[Vectors]
                if len(batches) == 1:  # such as a note's sentences
                    results = map(partial(self._run, self._session_for_one), work)
                else:
                    results = pool.map(partial(self._run, self._session_for_many), work)
                for batch, result in zip(batches, results, strict=True):
                    for i, vector in zip(batch, result, strict=True):
                        vectors[start + i] = vector
                    done += len(batch)
                    progress.advance("passages", done, len(texts))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for them all
        return np.stack(vectors)

    def _run(self, session: Any, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), max(map(len, batch))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        inputs = {
            wanted.name: _INPUTS[wanted.name](ids, mask).astype(_INTEGERS[wanted.type], copy=False)
            for wanted in session.get_inputs()
        }
        names = [output.name for output in session.get_outputs()]
        name = _POOLED if _POOLED in names and self._settings.pooling == "auto" else names[0]
        try:
            [states] = session.run([name], inputs)
        except Exception as error:  # its errors share no narrower base
            raise SpindleError(
                f"The embedder {self._settings.model} failed on {ids.shape[1]} tokens "
                f"({type(error).__name__}).",
                "Check that it reads as many as embedder.max_tokens.",
            ) from error
        if states.ndim == 3:
            states = self._pooled(states, mask)
        if states.ndim != 2 or not np.isfinite(states).all():
            raise SpindleError(
                f"The output {name} of the embedder {self._settings.model} is not a vector of "
                "finite numbers for each text.",
                "Set embedder.file to other weights.",
            )
        return unit_length(states.astype(np.float32, copy=False))

    def _pooled(self, states: Vectors, mask: NDArray[np.int64]) -> Vectors:
        """Pool the tokens' states. A sum serves as the mean, since only the direction is kept."""
        if (pooling := self._layout.pooling) == "mean":
            return np.asarray(np.einsum("btd,bt->bd", states, mask.astype(np.float32)))
        if pooling == "cls":
            return states[:, 0]
        raise SpindleError(
            f"The embedder {self._settings.model} pools by {pooling}, and the onnx provider only "
            "by mean or cls.",
            'Set embedder.provider = "sentence-transformers", or embedder.pooling.',
        )

    def _tokenise(self, texts: Sequence[str], prefix: str = "") -> list[Encoding]:
        # The prefix goes on afterwards: nomic's "search_query: " must keep its underscore.
        texts = [prefix + _WORD_JOINT.sub(" ", text) for text in texts]
        if len(texts) <= _FEW_TEXTS:
            return [self._tokenizer.encode(text, add_special_tokens=False) for text in texts]
        return list(self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False))

    def _token_ids(self, encoding: Encoding) -> list[int]:
        encoding.truncate(
            self._settings.max_tokens - self._tokenizer.num_special_tokens_to_add(False)
        )
        return list(self._tokenizer.post_process(encoding).ids)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        path = self._files.fetch("tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # it raises nothing narrower
            raise damaged_file_error(path) from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _layout(self) -> "_ModelLayout":
        layout = _find_layout(self._files, self._settings)
        _ = self.identity  # which is now that of the weights about to be loaded
        return layout

    @cached_property
    def _session_for_one(self) -> Any:
        return self._session(threads=0)  # as many as there are cores

    @cached_property
    def _session_for_many(self) -> Any:
        """A session with one thread: a batch on each core beats all cores on each batch in turn."""
        return self._session(threads=1)

    def _session(self, threads: int) -> Any:
        path = self._layout.weights
        telemetry.opt_out()
        import onnxruntime

        onnxruntime.set_default_logger_severity(4)  # what it would log, it also raises
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        try:
            session = onnxruntime.InferenceSession(
                str(path), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors share no narrower base
            raise SpindleError(
                f"The embedder's file {path} is damaged, or is not for this ONNX Runtime "
                f"({type(error).__name__}).",
                "Delete it and try again, or set embedder.file.",
            ) from error
        _require_text_inputs(session, path)
        return session


def _require_text_inputs(session: Any, path: Path) -> None:
    """Refuse a model with other inputs. With no mask, padding would change a text's vector."""
    types = {wanted.name: wanted.type for wanted in session.get_inputs()}
    known = {"input_ids", "attention_mask"} <= types.keys() <= _INPUTS.keys()
    if not known or not _INTEGERS.keys() >= set(types.values()):
        raise SpindleError(
            f"The embedder's file {path} takes {', '.join(list(types)[:6])}. Spindle needs one "
            "that takes input_ids and attention_mask, and at most token_type_ids and position_ids."
        )


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group positions by their text's length, to keep padding small."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    yield batch


@dataclass(frozen=True, slots=True)
class _ModelLayout:
    weights: Path
    pooling: str


def _find_layout(files: ModelFiles, settings: EmbedderSettings) -> _ModelLayout:
    """Find the model's weights and pooling method, downloading what is not on disk."""
    pooling = _pooling(files) if settings.pooling == "auto" else settings.pooling
    if settings.model == DEFAULT.model:  # one known file, so a cold start searches nothing
        return _ModelLayout(files.fetch(settings.file), pooling)
    return _ModelLayout(_weight_files(files, settings.file)[0], pooling)


def _weight_files(files: ModelFiles, wanted: str) -> list[Path]:
    """Return the ONNX file, and then any files in which it keeps tensors."""
    name = _weights(files, wanted)
    weights, folder = files.fetch(name), posixpath.dirname(name)
    others = (posixpath.join(folder, location) for location in sorted(_external_data(weights)))
    return [weights, *(files.fetch(posixpath.normpath(other)) for other in others)]


def _weights(files: ModelFiles, wanted: str) -> str:
    for name in _USUAL_WEIGHTS if wanted == DEFAULT.file else [wanted]:
        if files.has(name):
            return name
    others = [name for name in files.names if name.endswith(".onnx")]
    if len(others) == 1 and wanted == DEFAULT.file:
        return others[0]
    if others:
        raise SpindleError(
            f"The embedder {files.model} has no {wanted}.",
            f"Set embedder.file to one of: {', '.join(others)}.",
        )
    raise SpindleError(
        f"Found no ONNX file of the embedder {files.model}.",
        'Choose an ONNX build of it, or set embedder.provider = "sentence-transformers".',
    )


def _pooling(files: ModelFiles) -> str:
    if not files.has(_POOLING):
        return "mean"
    config = files.read_json(_POOLING)
    if not isinstance(config, dict):
        raise damaged_file_error(files.fetch(_POOLING))
    # sentence-transformers has written both a flag for each mode, and the mode's name.
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    named = config.get("pooling_mode") or [flag.removeprefix("pooling_mode_") for flag in flags]
    modes = map(str, named if isinstance(named, list) else [named])
    return " and ".join(_MODES.get(mode, mode) for mode in modes) or "mean"


def _external_data(weights: Path) -> set[str]:
    try:
        with (
            weights.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            spans = [(found.end(), ord(found[1])) for found in _LOCATION.finditer(data)]
            return {data[start : start + length].decode() for start, length in spans}
    except (OSError, ValueError) as error:
        raise damaged_file_error(weights) from error
