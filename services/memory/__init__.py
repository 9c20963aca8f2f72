"""Memory: one short page for the workspace, and for each member, definition and record."""
