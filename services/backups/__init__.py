"""Backing an installation up, restoring it, and moving its database."""
