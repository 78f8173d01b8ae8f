"""`spindle export`: a backup or a MEMORY.md, in a file that is safe to write."""
