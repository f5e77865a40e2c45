"""Reinforcement learning: trains the actor by Ape-X DDPG."""
