"""Opens files and archives, and splits them into records and fields."""
