"""Each person's unread sessions and notifications."""
