"""Runs in a terminal: the live trace, a stored run, and the list of runs."""
