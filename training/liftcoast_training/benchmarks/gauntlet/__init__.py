"""Whole races in closed loop, with the troubles of real use. The method is in docs/gauntlet.md."""
