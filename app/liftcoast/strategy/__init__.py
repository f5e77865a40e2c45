"""Bundles, and the plans made from them."""
