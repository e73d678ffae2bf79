"""One run of a job: what it was asked to do, and how it ended."""
