"""The `[embedder]` section."""

from typing import Literal

from pydantic import Field, SecretStr

from spindle.settings.section import Section


class EmbedderSettings(Section):
    provider: Literal["onnx", "litellm", "sentence-transformers"] = Field(
        "onnx", description="What runs the model"
    )
    model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        min_length=1,
        description="A Hugging Face repository or a folder, or a LiteLLM model name",
    )
    file: str = Field(
        "onnx/model_quantized.onnx", description="The weights within the model (onnx)"
    )
    pooling: Literal["auto", "mean", "cls"] = Field(
        "auto", description="How tokens become one vector; auto is as the model says (onnx)"
    )
    query_prefix: str = Field("", description="Put before a question, as e5's “query: ”")
    document_prefix: str = Field("", description="Put before stored text, as e5's “passage: ”")
    max_tokens: int = Field(
        256,
        ge=64,
        description="No passage with its context is longer; a longer note is embedded in part",
    )
    multilingual: bool = Field(
        False, description="Trust cosine on questions that are not in English"
    )
    device: str | None = Field(
        None, description="cpu, cuda, mps…; unset, a GPU if there is one (sentence-transformers)"
    )
    api_base: str | None = Field(None, description="The server's address (litellm)")
    api_key: SecretStr | None = Field(None, description="The server's key (litellm)")
    retries: int = Field(
        2, ge=0, le=10, description="After a rate limit, a timeout or a server's failure (litellm)"
    )
