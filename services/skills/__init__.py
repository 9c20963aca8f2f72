"""Skills: reusable instructions in the SKILL.md format."""
