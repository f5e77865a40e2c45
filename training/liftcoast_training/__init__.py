"""Training: turns an event file into a bundle, and measures the result."""
