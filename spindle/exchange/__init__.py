"""Other tools' memories in; backups and Markdown out."""
