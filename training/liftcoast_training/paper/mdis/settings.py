"""Every setting of MDIS. The paper gives none; docs/study.md says how these were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    """The action grid, the search's size and the prior's training."""

    epl_levels: int = 81
    q_levels: int = 13
    violation_price: float = 400.0
    violation_fine: float = 50.0
    """On top of the price, so that the search never trades a small breach for time."""

    children: int = 8
    """The paper's Max Expansion Number."""
    walkers: int = 24
    """The leaves that one step of the search may expand in each tree."""
    simulations: int = 384
    """In each step of the search, shared among the new nodes."""
    exploration: float = 2.0
    """The largest constant of UCT, in equation 7's reward; a second is worth about 40."""
    coldest: float = 0.3
    """Simulations sample the prior at temperatures from this up to 1."""

    searches_an_epoch: int = 64
    simulations_a_search: int = 16
    steps_a_search: int = 0
    """How far a training search grows its tree after those. Growing did not repay its time."""
    learning_rate: float = 4e-3
