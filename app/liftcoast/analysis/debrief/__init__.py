"""A race looked back on: its calls, where the time and the places went, and what it taught."""
