"""A running crawl. `wiring` builds its parts; they do the dispatcher's actions, and tell it what has happened."""
