"""Language models through LiteLLM. A run has one `Session`, and gets a `Model` from it for a role.

A model's fault never raises out of here: the call gives None, and the session keeps the account.
"""

from spindle.models.llm.model import Model, Query
from spindle.models.llm.replies import Reply
from spindle.models.llm.session import Session

__all__ = ["Model", "Query", "Reply", "Session"]
