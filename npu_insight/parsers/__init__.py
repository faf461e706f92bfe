"""Readers, a package per input format. All of them write the tables of `storage.tables`."""
