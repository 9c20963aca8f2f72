"""What joins records to sessions."""
