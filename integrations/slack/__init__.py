"""Slack: triggers, tools, and threads that are linked to sessions."""
