"""To be written."""

from engine.tools.base import Toolkit


class SkillTools(Toolkit):
    name = "skills"
