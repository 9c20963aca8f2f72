"""Tables, event records and migrations."""
