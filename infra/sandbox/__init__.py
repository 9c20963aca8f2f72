"""Shell commands, confined by bubblewrap."""
