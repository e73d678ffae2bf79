"""Writing a page as Markdown: CommonMark, with GitHub's tables and struck text."""

from sitecrawler.extract.markdown.blocks import write_markdown
from sitecrawler.extract.markdown.inline import escape

__all__ = ["escape", "write_markdown"]
