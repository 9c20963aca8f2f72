"""What an operator sees of a running server: metrics, spans and lines in the log."""
