"""What is derived from a job: its files, each of which can be deleted and written again, and its printed summary."""
