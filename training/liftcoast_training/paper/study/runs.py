"""Carrying out one run of the programme."""

import io
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import torch

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import work_folder
from liftcoast.errors import InputError
from liftcoast.files import replace_file
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request
from liftcoast.simulation.lap import Action
from liftcoast.simulation.rollout import Policy, replaying
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Reference
from liftcoast_training.envs.states import TEST_STATES_SEED
from liftcoast_training.lapsim.sweep import simulate_table
from liftcoast_training.paper.agents import AGENTS
from liftcoast_training.paper.mdis.learning import new_game, train_prior
from liftcoast_training.paper.mdis.player import Player
from liftcoast_training.paper.recipe.agent import PaperAgent
from liftcoast_training.paper.shallow_surrogates import FITS
from liftcoast_training.paper.study.critic_map import map_critic
from liftcoast_training.paper.study.folder import RunResult, StudyFolder
from liftcoast_training.paper.study.programme import (
    PriorTraining,
    Run,
    SearchRun,
    SurrogateFits,
    Training,
)
from liftcoast_training.paper.study.racing import race_from_the_grid
from liftcoast_training.rl.evaluator import SINGLE_CAR, Evaluator
from liftcoast_training.rl.stage import publish_actor
from liftcoast_training.rl.trainer import CHECKPOINT_FILE, Trainer
from liftcoast_training.surrogates.fit import accuracy


def carry_out(run: Run, address: str, folder: Path) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    bundle = Bundle(address)
    study = StudyFolder(bundle, folder)
    with redirect_stdout(io.StringIO()):  # runs side by side would talk over each other
        match run:
            case Training():
                result = _train(bundle, study, run)
            case PriorTraining():
                result = _train_prior(bundle, study, run)
            case SearchRun():
                result = _search(bundle, study, run)
            case SurrogateFits():
                result = _fit_surrogates(bundle, run)
            case _:
                result = _optimum(bundle)
    study.save(run, result)
    (work_folder(study.path(run)) / CHECKPOINT_FILE).unlink(missing_ok=True)


def _train(bundle: Bundle, study: StudyFolder, run: Training) -> RunResult:
    work = work_folder(study.path(run))
    trainer = Trainer(
        bundle, SINGLE_CAR, AGENTS[run.recipe.agent], run.recipe, torch.device("cpu"), work
    )
    if (work / CHECKPOINT_FILE).exists():
        trainer.resume()
    trained = trainer.run()
    if run.raced:
        publish_actor(bundle, trained, study.path(run))
    states = max(run.recipe.evaluation_states, 100)
    return RunResult(
        training_s=trained.history[-1].processor_s,
        history=tuple(trained.history),
        losses=Evaluator(bundle, states, TEST_STATES_SEED).losses(trained.actor),
        critic_map=map_critic(trained.agent) if isinstance(trained.agent, PaperAgent) else None,
    )


def _train_prior(bundle: Bundle, study: StudyFolder, run: PriorTraining) -> RunResult:
    game, began_s = new_game(bundle, run.settings, run.seed), time.process_time()
    train_prior(bundle.event, game, 60 * run.minutes)
    torch.save(game.prior.state_dict(), weights := io.BytesIO())
    replace_file(study.path(run, ".pt"), weights.getvalue())
    return RunResult(training_s=time.process_time() - began_s)


def _search(bundle: Bundle, study: StudyFolder, run: SearchRun) -> RunResult:
    game, prior = new_game(bundle, run.prior.settings, run.seed), study.load(run.prior)
    assert prior
    game.prior.load_state_dict(torch.load(study.path(run.prior, ".pt"), weights_only=True))
    ambients_c = [run.ambient_c] if run.ambient_c else []
    races = race_from_the_grid(Planner(bundle), lambda _: Player(game, run.decision_s), ambients_c)
    return RunResult(training_s=prior.training_s, races=races)


def _fit_surrogates(bundle: Bundle, run: SurrogateFits) -> RunResult:
    if bundle.line is None:  # made from a team's table, which it does not keep
        return RunResult()
    table = simulate_table(bundle.event, bundle.line, run.effort.targets, 1, run.seed)
    fitted = {name: fit(table, run.effort.fit_steps, run.seed) for name, fit in FITS.items()}
    return RunResult(accuracy={name: accuracy(model, table) for name, model in fitted.items()})


def _optimum(bundle: Bundle) -> RunResult:
    method = partial(optimal_policy, Reference.of(bundle))
    return RunResult(races=race_from_the_grid(Planner(bundle), method))


def optimal_policy(reference: Reference, request: Request) -> Policy:
    rules, best = reference.rules, reference.optimum(Start.of(request.state))
    if best is None:
        raise InputError(f"this race cannot be finished at {request.state.ambient_c:g} °C")
    attack, laps_after = np.zeros((2, rules.laps))
    for index, length in best.attacks:
        attack[index], laps_after[index] = 1, length
    epl_kwh, q_mode = best.race.point[: 2 * rules.laps].reshape(-1, 2).T.copy()
    epl_kwh[0] += rules.start.extra_kwh  # the reference charges the standing start apart
    return replaying(Action(epl_kwh, q_mode, attack, laps_after))
