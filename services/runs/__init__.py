"""Runs: queueing, starting, reading and cancelling them. `turns/runs.py` has how they end."""
