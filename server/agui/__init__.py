"""The AG-UI protocol, over the same services as GraphQL."""
