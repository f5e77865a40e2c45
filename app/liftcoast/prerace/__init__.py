"""The evening before: scenarios, the cost of being wrong, and risk."""
