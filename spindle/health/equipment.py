"""Whether the embedder, the language models and OCR work."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from spindle.errors import OtherEmbedder, SpindleError, Unreadable
from spindle.health.finding import Finding
from spindle.models.embedder import load_embedder
from spindle.models.gateway import ModelFault, attempted
from spindle.models.llm.completion import Message, complete
from spindle.models.llm.prompts import load_prompts
from spindle.models.llm.session import advice_on
from spindle.settings import Settings
from spindle.settings.llm import Endpoint, Role
from spindle.store.scope import Scope

_PROBE = Message("", "Reply with the word OK.", None, 16)
_PATIENCE = 30  # seconds


def check_embedder(scope: Scope, settings: Settings) -> Iterator[Finding]:
    embedder = load_embedder(settings.embedder)
    try:
        if commit := scope.head():
            scope.require_embedder(commit, embedder.identity)
    except OtherEmbedder as error:
        detail, _, remedy = str(error).partition(". Set ")
        yield Finding("embedder", "error", f"{detail}.", f"Set {remedy}")
        return
    except SpindleError:  # the store's check tells of that
        pass
    width = len(embedder.embed_question("Is it working?"))
    yield Finding("embedder", "ok", f"{settings.embedder.model} gives {width} dimensions.")


def check_models(_: Scope, settings: Settings) -> Iterator[Finding]:
    """One call of a few tokens to each, with no stored text."""
    load_prompts(settings.llm.prompts)
    served: dict[tuple[object, ...], tuple[Endpoint, list[str]]] = {}
    for role in get_args(Role):
        if endpoint := settings.llm.endpoint(role):
            server = endpoint.model, endpoint.api_base, endpoint.api_key
            served.setdefault(server, (endpoint, []))[1].append(role)
    if not served:
        yield Finding("model", "ok", "None is set, and Spindle needs none.")
    for endpoint, roles in served.values():
        name = f"{endpoint.model} ({', '.join(roles)})"
        patient = endpoint.model_copy(update={"timeout": _PATIENCE})
        try:
            attempted(partial(complete, patient, _PROBE, json_mode=False), 0)
        except ModelFault as fault:
            remedy = advice_on(str(fault)) or "Check the [llm] settings and the provider's status."
            yield Finding("model", "error", f"{name}: {fault}.", remedy)
        else:
            yield Finding("model", "ok", f"{name} answers.")


def check_ocr(_: Scope, settings: Settings) -> Iterator[Finding]:
    from spindle.ingest.readers.pages.ocr.engine import INSTALL_VIETNAMESE
    from spindle.ingest.readers.pages.ocr.tesseract import Tesseract

    chosen, languages = settings.ingest.ocr, settings.ingest.ocr_languages
    if chosen in ("off", "rapidocr"):
        yield Finding("OCR", "ok", "Turned off." if chosen == "off" else "RapidOCR, as set.")
        return
    install = f"Install Tesseract {INSTALL_VIETNAMESE}."
    try:
        lacks_vietnamese = Tesseract(languages).vietnamese_remedy() and not languages
    except Unreadable as error:
        if chosen == "tesseract" or languages:
            detail, how = str(error).partition(" (")[::2]
            yield Finding("OCR", "error", f"{detail}.", f"Install it ({how}." if how else install)
        else:
            yield Finding(
                "OCR", "warning", "RapidOCR reads English scans, but not Vietnamese.", install
            )
        return
    if lacks_vietnamese:
        yield Finding("OCR", "warning", "Tesseract has no data for Vietnamese.", install)
    else:
        yield Finding("OCR", "ok", f"Tesseract reads {languages or 'English and Vietnamese'}.")
