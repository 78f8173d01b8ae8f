"""Spindle past the size of the real corpora, on synthetic text."""
