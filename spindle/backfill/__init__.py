"""Doing later what could not be done, or was done otherwise, when a memory came in."""
