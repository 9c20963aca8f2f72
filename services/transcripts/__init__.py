"""Sessions as files: exporting them, and importing them again."""
