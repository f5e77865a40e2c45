"""Our own recipe: a cost on every lap, and networks that use the lap model."""
