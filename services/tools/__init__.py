"""Which tools there are, and which of them a session may use. Their handlers are in `engine`."""
