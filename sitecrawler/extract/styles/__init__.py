"""What a page's CSS does to its text: which parts it hides for good, and which keep their lines.

`page.PageStyles` is the way in.
"""
