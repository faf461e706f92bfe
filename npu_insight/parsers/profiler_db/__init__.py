"""The SQLite databases that the PyTorch, MindSpore and msprof profilers export."""
