"""The agents that a recipe may name."""

from collections.abc import Callable
from typing import Any

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.paper.ablations import ABLATIONS
from liftcoast_training.paper.recipe.agent import PaperAgent
from liftcoast_training.rl.agent import Agent
from liftcoast_training.rl.ours.agent import OurAgent
from liftcoast_training.rl.recipe import Recipe

AGENTS: dict[str, Callable[[Bundle, Recipe], Agent[Any, Any]]] = {
    "ours": OurAgent,
    "paper": PaperAgent,
    **ABLATIONS,
}


def build_agent(bundle: Bundle, recipe: Recipe) -> Agent[Any, Any]:
    return AGENTS[recipe.agent](bundle, recipe)
