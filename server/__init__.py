"""Transports, limits on requests, health and static assets."""
