"""Racing for position: the field actor as a driver, and options ranked in simulated races."""
