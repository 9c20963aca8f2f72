"""A session's state machine: pure rules (`advance`), applied to an `Edit`, written by `commit`."""
