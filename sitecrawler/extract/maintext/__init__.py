"""Finding a page's main content with a small trained model. docs/text.md explains it."""
