"""Stored runs: open a database, then list, read, fork and prune its threads."""
