"""The numerical search for the quickest plan."""
