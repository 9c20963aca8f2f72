"""Cases for the `antiphon` command."""

CASES = []
