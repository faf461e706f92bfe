"""What the store of a kernel profile holds beside its tables."""
