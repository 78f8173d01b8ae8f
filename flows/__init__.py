"""Prefect flows. Their parameters are stored by Prefect, so they take paths, never text or keys."""

from spindle import telemetry

telemetry.opt_out()
