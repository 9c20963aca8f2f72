"""Runs tools. A source of tools is one `Handler`."""
