"""Energy, thermal and attack-mode calls for Formula E race engineers."""
