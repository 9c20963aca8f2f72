"""Reading attached files: what each is, and its text or picture."""
