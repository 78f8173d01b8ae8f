"""Where an ONNX model keeps its weights, and how it is meant to be pooled."""

import mmap
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from spindle.errors import SpindleError
from spindle.models.embedder import DEFAULT
from spindle.models.embedder_files import ModelFiles, damaged
from spindle.settings import EmbedderSettings

_USUAL_WEIGHTS = (DEFAULT.file, "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MODES = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls"}
# A tensor kept in another file names it in the protobuf entry {key: "location", value: name}.
# Finding those bytes spares a dependency on the `onnx` package.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


@dataclass(frozen=True, slots=True)
class Layout:
    weights: Path
    pooling: str


def find_layout(files: ModelFiles, settings: EmbedderSettings) -> Layout:
    """Fetches what is not on disk yet."""
    pooling = _pooling(files) if settings.pooling == "auto" else settings.pooling
    if settings.model == DEFAULT.model:  # one known file, so a cold start searches nothing
        return Layout(files.fetch(settings.file), pooling)
    name = _weights(files, settings.file)
    weights = files.fetch(name)
    for location in _external_data(weights):
        files.fetch(posixpath.normpath(posixpath.join(posixpath.dirname(name), location)))
    return Layout(weights, pooling)


def _weights(files: ModelFiles, wanted: str) -> str:
    for name in _USUAL_WEIGHTS if wanted == DEFAULT.file else [wanted]:
        if files.has(name):
            return name
    others = [name for name in files.names if name.endswith(".onnx")]
    if len(others) == 1 and wanted == DEFAULT.file:
        return others[0]
    if others:
        raise SpindleError(
            f"The embedder {files.model} has no {wanted}. Set embedder.file to one of: "
            f"{', '.join(others)}."
        )
    raise SpindleError(
        f"Found no ONNX file of the embedder {files.model}. Choose an ONNX build of it, or set "
        'embedder.provider = "sentence-transformers".'
    )


def _pooling(files: ModelFiles) -> str:
    if not files.has(_POOLING):
        return "mean"
    config = files.read_json(_POOLING)
    if not isinstance(config, dict):
        raise damaged(files.fetch(_POOLING))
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
        raise damaged(weights) from error
