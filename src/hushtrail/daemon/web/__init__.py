"""The signer's HTTPS endpoint for other machines, and who may use it."""
