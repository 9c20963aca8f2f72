"""Every operation of the schema, tried as every kind of caller."""
