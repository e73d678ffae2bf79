"""How requests reach a site: the download handler, TLS, proxies, cookies and log-ins. No secret is stored in a job."""
