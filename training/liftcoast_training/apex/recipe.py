"""Every setting of actor training. docs/training.md says why each has its value."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    workers: int = 2
    updates: int = 40_000

    width: int = 64
    batch_size: int = 192
    actor_learning_rate: float = 2e-3
    critic_learning_rate: float = 4e-3
    final_learning_rate_share: float = 0.01
    target_tracking: float = 0.03
    """The paper's τ. Its γ is 1 here: a second counts the same on every lap."""
    overheating_s_per_c: float = 13.0
    slope_weight: float = 6.0
    """How much more the critic minds its error's change between neighbouring states."""
    attack_patience_s: float = 0.01
    """An attack is put off only when the critic sees a gain of more than this."""

    replay_rows: int = 2**18
    priority_exponent: float = 0.5
    first_importance_exponent: float = 0.5
    priority_floor_s: float = 1e-3

    updates_a_round: int = 50
    samples_per_insert: float = 4.0
    races_a_worker: int = 400
    mid_race_share: float = 0.6

    first_noise: float = 0.4
    """The paper's η₀, in units of the actor's output scale."""
    noise_decay: float = 0.2
    noise_period_races: int = 40
    greedy_race_share: float = 0.2
    greedy_lap_share: float = 0.3

    updates_between_evaluations: int = 1000
    evaluation_states: int = 300

    @property
    def laps_a_round(self) -> int:
        """The laps that each worker drives while the learner makes a round of updates."""
        inserts = self.updates_a_round * self.batch_size / self.samples_per_insert
        return max(1, round(inserts / (self.workers * self.races_a_worker)))
