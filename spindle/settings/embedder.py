"""The `[embedder]` section."""

from typing import Literal

from pydantic import Field, SecretStr

from spindle.settings.section import Section


class EmbedderSettings(Section):
    provider: Literal["onnx", "litellm"] = "onnx"
    model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="A Hugging Face repository or a folder (onnx), or a LiteLLM model name",
    )
    file: str = Field("onnx/model_quantized.onnx", description="The weights within it (onnx)")
    max_tokens: int = Field(256, ge=64, description="No passage with its context is longer")
    multilingual: bool = Field(False, description="False: trusted only on English questions")
    api_base: str | None = Field(None, description="The server's address (litellm)")
    api_key: SecretStr | None = Field(None, description="The server's key (litellm)")
