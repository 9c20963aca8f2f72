"""Other services that start runs and that agents act in: a folder each."""
