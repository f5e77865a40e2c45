"""Studies outside the live race: scenarios, risk and fits to practice."""
