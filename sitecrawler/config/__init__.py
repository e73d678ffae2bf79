"""What a run was asked to do: its arguments and settings, joined with those that the job remembers."""
