"""Our own recipe's parts: a dense cost, and networks that lean on the lap model."""
