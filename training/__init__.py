"""Training the main-content model. Nothing here is installed with the package."""
