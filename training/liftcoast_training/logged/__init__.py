"""Laps from a data logger: reading them, their racing line, and fitting the car to them."""
