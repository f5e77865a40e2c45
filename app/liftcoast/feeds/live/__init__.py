"""Live timing: each protocol from bytes to facts, and the links that carry them."""
