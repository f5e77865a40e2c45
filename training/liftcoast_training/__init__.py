"""The offline chain from an event file to a bundle."""
