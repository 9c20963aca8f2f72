"""Cases for the routes that are not GraphQL."""

CASES = []
