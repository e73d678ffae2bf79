"""Writing commands for the user to paste: in the form that they typed, and quoted for their shell."""
