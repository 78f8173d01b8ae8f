"""Scripts that write committed files. docs/contributing.md says when to run each."""
