"""What logging in needs, with or without a browser: reading the form, guarding the password, and the errors."""
