"""Every agent that a recipe may name: ours, the paper's, and ours with a part taken away."""

from liftcoast_training.paper.ablations import ABLATED_AGENTS
from liftcoast_training.paper.recipe.agent import PaperAgent
from liftcoast_training.rl.agent import AgentType
from liftcoast_training.rl.ours.agent import OurAgent

AGENTS: dict[str, AgentType] = {"ours": OurAgent, "paper": PaperAgent, **ABLATED_AGENTS}
