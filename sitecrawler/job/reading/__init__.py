"""The queries that read a job, mostly for `JobReader`, and the plain values that they give."""
