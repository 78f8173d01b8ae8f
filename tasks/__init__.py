"""Prefect tasks: names, states and artifacts around the library's stages. No domain logic."""

from spindle import telemetry

telemetry.opt_out()
