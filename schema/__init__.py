"""GraphQL types, inputs and scalars, and the request context."""
