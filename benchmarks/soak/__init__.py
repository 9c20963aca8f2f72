"""Steady light work for half an hour, in which nothing may grow but the ledgers."""
