"""A trained event: its files and its two networks."""
