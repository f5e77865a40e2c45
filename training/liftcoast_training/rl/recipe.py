"""Every setting of actor training. docs/method.md and docs/study.md say why each has its value."""

from dataclasses import dataclass, replace

REWARDS = ("smooth", "sharp")


@dataclass(frozen=True)
class Recipe:
    """The settings of one training run. The defaults are our own recipe."""

    agent: str = "ours"
    """Which networks, rewards and losses: the name of the `Agent` that is trained."""
    seed: int = 0
    workers: int = 2
    updates: int = 40_000
    minutes: float | None = None
    """Processor time, the learner's and the workers' together. If given, it replaces `updates`."""

    reward: str = "smooth"
    """A violation costs `violation_price` a degree or kWh if smooth, `violation_fine` if sharp."""
    violation_price: float = 13.0
    violation_fine: float = 10.0
    discount: float = 1.0

    batch_size: int = 192
    actor_learning_rate: float = 2e-3
    critic_learning_rate: float = 4e-3
    final_learning_rate_share: float = 0.01
    target_tracking: float = 0.03
    """The paper's τ."""
    slope_weight: float = 6.0
    """How much more the critic minds its error's change between neighbouring states."""

    replay_rows: int = 2**18
    priority_exponent: float = 0.5
    first_importance_exponent: float = 0.5
    priority_floor: float = 1e-3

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

    @property
    def rows_a_round(self) -> int:
        return self.laps_a_round * self.races_a_worker

    def quick(self) -> "Recipe":
        """A rough run of seconds, to try the chain."""
        return replace(
            self,
            updates=200,
            updates_between_evaluations=100,
            evaluation_states=12,
            replay_rows=min(self.replay_rows, 2**14),
        )

    def progress(self, updates: int, processor_s: float) -> float:
        return processor_s / (60 * self.minutes) if self.minutes else updates / self.updates


SELF_PLAY_RECIPE = Recipe(
    agent="field",
    updates=24_000,
    batch_size=1024,
    actor_learning_rate=6e-4,
    critic_learning_rate=1.5e-3,
    final_learning_rate_share=0.03,
    target_tracking=0.005,
    replay_rows=2**19,
    priority_exponent=0.0,  # a large error here is luck, which teaches nothing
    samples_per_insert=3.0,
    first_noise=1.0,
    noise_decay=0.02,
    greedy_race_share=0.05,
    updates_between_evaluations=4000,
    evaluation_states=6600,
)
"""The field actor's. docs/racing-for-position.md describes it."""
