"""Small networks that stand in for the lap simulator."""
