"""Plans to the flag, the options beside them, and their explanations."""
