"""The files that are derived from a job. Each can be deleted and written again."""
