"""How requests get to a site: proxies, log-ins and cookies. None of it is ever stored in a job."""
