"""Bringing old memories in: find → read → sift → link → embed → commit. Start at `run.py`."""
