"""One request to a chat model, and what came back."""

import base64
import os
from typing import Any, NamedTuple

from spindle.models.gateway import load_litellm
from spindle.settings.llm import Endpoint


class Message(NamedTuple):
    opening: str
    text: str
    picture: bytes | None  # JPEG
    max_tokens: int


class Completion(NamedTuple):
    content: str
    is_whole: bool
    input_tokens: int  # 0 where the server does not say
    output_tokens: int
    billed: float | None


def complete(endpoint: Endpoint, message: Message, *, json_mode: bool) -> Completion:
    defaults: dict[str, Any] = {"max_tokens": message.max_tokens, "temperature": 0}
    defaults |= {"response_format": {"type": "json_object"}} if json_mode else {}
    fixed = {
        "model": endpoint.model,
        "messages": [{"role": "user", "content": _content(message, endpoint)}],
        "api_base": endpoint.api_base,
        "api_key": _key(endpoint),
        "timeout": endpoint.timeout,
        "max_retries": 0,
        "drop_params": True,
        "stream": False,
    }
    reply = load_litellm().completion(**defaults | endpoint.options | fixed)
    choice, usage = next(iter(reply.choices), None), getattr(reply, "usage", None)
    return Completion(
        (choice and choice.message.content) or "",
        choice is None or choice.finish_reason not in ("length", "content_filter"),
        getattr(usage, "prompt_tokens", None) or 0,
        getattr(usage, "completion_tokens", None) or 0,
        getattr(reply, "_hidden_params", {}).get("response_cost"),
    )


def _content(message: Message, endpoint: Endpoint) -> str | list[dict[str, Any]]:
    """One string where that will do: the simplest servers take nothing else."""
    whole = "\n\n".join(filter(None, (message.opening, message.text)))
    if message.picture:
        url = f"data:image/jpeg;base64,{base64.b64encode(message.picture).decode()}"
        return [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": whole}]
    if message.opening and "claude" in (endpoint.model or ""):  # others cache a prefix unasked
        cached = {"type": "text", "text": message.opening, "cache_control": {"type": "ephemeral"}}
        return [cached, {"type": "text", "text": message.text}]
    return whole


def _key(endpoint: Endpoint) -> str | None:
    if endpoint.api_key:
        return endpoint.api_key.get_secret_value()
    # A local server wants no key, but OpenAI's client will not start without one.
    keyless = endpoint.provider == "openai" and not os.environ.get("OPENAI_API_KEY")
    return "none" if keyless and endpoint.api_base else None
