"""Cases for subscriptions."""

CASES = []
