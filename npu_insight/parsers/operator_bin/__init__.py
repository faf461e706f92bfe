"""`visualize_data.bin`, the profile of one kernel that msprof op writes."""
