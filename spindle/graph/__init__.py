"""A scope as one HTML page: network → regions → layout → page. Start at `run.py`."""
