"""Ape-X DDPG for the race actor."""
