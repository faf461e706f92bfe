"""The wire: its types, the command registry, the server and the clients."""
