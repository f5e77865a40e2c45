"""MDIS, the paper's opponent: tree search over discrete actions, led by a learned prior."""
