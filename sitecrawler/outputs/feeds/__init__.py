"""The files that `-o` and FEEDS ask for, in each format."""
