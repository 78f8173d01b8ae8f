"""Prefect flows, each in a file of its own name, by which `spindle.project.flow` finds it.

Their parameters are stored by Prefect, so they take paths, never text or keys.
"""

from spindle import telemetry

telemetry.opt_out()
