"""An A/B's answer, as Markdown and as a page."""
