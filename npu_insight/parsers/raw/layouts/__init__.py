"""The record layouts of raw captures, each declared once."""
