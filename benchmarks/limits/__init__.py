"""Tries every limit from both sides, under caps on time and memory."""
