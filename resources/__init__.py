"""Shipped circuits and events."""
