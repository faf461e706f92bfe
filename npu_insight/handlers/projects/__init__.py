"""The file browser, the project list, imports and baselines."""
