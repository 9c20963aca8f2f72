"""Use cases and access rules, in plain Python."""
