"""Self-play: the field actor, trained against a league on the Ape-X loop."""
