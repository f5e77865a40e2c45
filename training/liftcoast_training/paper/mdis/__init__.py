"""MDIS, the method that the paper compares itself with: a tree search over discrete actions."""
