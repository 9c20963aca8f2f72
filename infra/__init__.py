"""Settings, the database, the bus and other plumbing."""
