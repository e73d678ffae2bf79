"""Rendering pages and logging in with Chromium, through Playwright. `browser.Browser` is the way in."""
