"""What people type and save, turned into numbers."""
