"""Budgets, usage reports and retention."""
