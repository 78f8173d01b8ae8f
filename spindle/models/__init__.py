"""The models that Spindle runs or calls."""
