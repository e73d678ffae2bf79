"""The URLs that a crawl has yet to finish: new requests on their way into the job, and leases on their way out."""
