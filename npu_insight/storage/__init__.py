"""What is kept on disk: the stores, their cache and the user's project list."""
