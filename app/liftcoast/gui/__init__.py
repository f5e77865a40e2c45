"""Qt views. No race logic lives here."""
