"""HTTP and TLS: addresses, certificates, one bounded POST, and serving."""
