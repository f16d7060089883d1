"""Edit an agent's settings file, and keep every byte that is not ours."""
