"""The audit log, and the reads that it records."""
