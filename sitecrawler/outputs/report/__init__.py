"""The report: one HTML page with its data, styles and script inside."""
