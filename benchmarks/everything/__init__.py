"""Times every operation of the API, on workspaces of several sizes."""
