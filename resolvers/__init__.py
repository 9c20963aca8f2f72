"""Query and Mutation fields: map the input, call one service, return."""
