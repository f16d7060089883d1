"""Changes to files, as lines: compare them, fingerprint them and find them again. No I/O."""
