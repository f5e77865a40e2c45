"""Fits the field figures and the forecast to the timing of real races, and scores them."""
