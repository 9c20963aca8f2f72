"""GitHub: an app's events fire triggers, and `git` and `gh` act as a linked account."""
