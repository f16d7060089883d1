"""The daemon's side of a hook: turn what an agent sent into requests to the signer."""
