"""Outgoing webhooks: endpoints, the sending of what is due, and the log."""
