"""The record store: object types, records, their comments and their history."""
