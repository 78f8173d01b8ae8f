"""The `[cluster]` section."""

from pydantic import Field, field_validator

from spindle.settings.section import Section


class ClusterSettings(Section):
    scheduler: str | None = Field(
        None, description="A Dask scheduler, whose workers then do the ingest flow's files"
    )
    wait_seconds: float = Field(60, gt=0, description="For the scheduler, and for any worker")
    in_flight_mb: float = Field(
        256, gt=0, description="Of the files that are out at once; a larger one goes alone"
    )

    @field_validator("scheduler")
    @classmethod
    def _is_an_address(cls, address: str | None) -> str | None:
        if address and not address.startswith(("tcp://", "tls://")):
            raise ValueError("should be as tcp://127.0.0.1:8786, or start with tls://")
        return address
