"""What every service shares: installations, linked accounts, events and trigger settings."""
