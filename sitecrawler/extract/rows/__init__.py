"""The rows of a list or a table: reading their parts, and finding selectors for them when the user gives none."""
