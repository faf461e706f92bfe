"""General array operations. They know nothing of profiles, and any layer may use them."""
