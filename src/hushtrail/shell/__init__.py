"""Read a shell command, running nothing: its programs, files and hosts."""
