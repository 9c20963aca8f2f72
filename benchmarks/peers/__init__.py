"""Antiphon and other agent servers, measured side by side. README.md has the method."""
