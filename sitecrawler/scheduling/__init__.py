"""Which URL is requested when, as a state machine: events in, actions out. It has no I/O, no clock and no Scrapy."""
