"""The settings of the paper's recipe. docs/study.md says how those it leaves open were chosen."""

from liftcoast_training.rl.recipe import Recipe

PAPER_RECIPE = Recipe(
    agent="paper",
    updates=150_000,
    violation_price=300.0,
    violation_fine=250.0,
    discount=0.99,
    batch_size=64,
    actor_learning_rate=3e-4,
    critic_learning_rate=1e-3,
    target_tracking=0.1,
    slope_weight=0.0,
    replay_rows=200_000,
    samples_per_insert=3.0,
    races_a_worker=200,
    mid_race_share=0.0,
    noise_decay=0.1,
    evaluation_states=20,
)
RECIPES = {"ours": Recipe(), "paper": PAPER_RECIPE}
"""By the name that `--recipe` takes."""
