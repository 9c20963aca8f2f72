"""MCP servers: who may have which, what each offers, and whether it works."""
