"""Readers that turn typed text, tables and timing data into values and facts."""
