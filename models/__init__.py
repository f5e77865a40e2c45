"""Shipped bundles, one folder an event."""
