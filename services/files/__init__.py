"""Attachments: storing them, and who may read them."""
