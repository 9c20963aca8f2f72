"""Markdown pages, alone or on a record."""
