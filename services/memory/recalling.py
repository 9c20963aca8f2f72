"""To be written."""

from sqlalchemy import null

PAGES = null().label("pages")
