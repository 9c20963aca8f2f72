"""Architect mode: an agent reads and proposes setups, and drafts object types."""
