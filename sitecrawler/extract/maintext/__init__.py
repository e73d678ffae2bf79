"""Finding a page's main content with a small trained model. training/README.md explains it."""
