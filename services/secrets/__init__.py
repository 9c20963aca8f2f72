"""Variables and logins: who manages them, whom they reach, and how they are kept out of sight."""
