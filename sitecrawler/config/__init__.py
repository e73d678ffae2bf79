"""All that a user can ask for: arguments, settings, seeds and their files, and what a job remembers of them."""
