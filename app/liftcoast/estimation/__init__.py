"""What the facts say about the energy, the clock, our car and the rivals."""
