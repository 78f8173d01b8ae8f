"""From files to passages: extract → chunk → enrich → embed."""
