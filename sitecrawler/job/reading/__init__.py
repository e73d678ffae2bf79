"""The queries behind `JobReader`, and the plain values that they give."""
