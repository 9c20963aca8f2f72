"""Cards on which an agent asks a person for keys and connections."""
