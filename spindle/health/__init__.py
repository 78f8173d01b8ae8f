"""What a scope holds, how it is used, and whether all is well with it."""
