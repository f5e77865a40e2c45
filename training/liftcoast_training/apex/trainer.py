"""The Ape-X loop: workers fill the replay, the learner drains it, the evaluator keeps the best."""

import io
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tqdm import tqdm

from liftcoast.errors import InputError
from liftcoast.files import replace_file
from liftcoast.strategy.bundle import Bundle
from liftcoast.strategy.manifest import SURROGATE_FILE, Regret
from liftcoast_training.apex.evaluator import Evaluator, score_s
from liftcoast_training.apex.learner import Learner
from liftcoast_training.apex.metrics import Metrics, plot_learning_curve, write_metrics
from liftcoast_training.apex.networks import Actor
from liftcoast_training.apex.pool import WorkerPool
from liftcoast_training.apex.recipe import Recipe
from liftcoast_training.apex.replay import Replay
from liftcoast_training.apex.task import Task

CHECKPOINT_FILE = "checkpoint.pt"
_CHECKPOINT_FORMAT = 1
_FIRST_ROUNDS = 4


class Trained(NamedTuple):
    actor: Actor
    regret: Regret
    last: Metrics


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device is cuda, but torch finds no GPU; allowed here is auto or cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _report(bar: Any, metrics: Metrics) -> None:
    news = f"loss {metrics.grid_worst_s:.2f} s from the grid"
    bar.set_postfix_str(news)
    if bar.disable:  # a log file or the window gets lines instead of a bar
        print(f"update {metrics.updates:,}: {news}", flush=True)


class Trainer:
    def __init__(self, bundle: Bundle, recipe: Recipe, device: torch.device, work: Path) -> None:
        torch.set_num_threads(1)  # these matrices are too small to share out
        torch.set_flush_denormal(
            True
        )  # a settled choice has gradients small enough to halve the speed
        torch.manual_seed(recipe.seed)
        self._bundle, self._recipe, self._work = bundle, recipe, work
        self._learner = Learner(Task(bundle, recipe.overheating_s_per_c), recipe, device)
        self._replay = Replay(
            recipe.replay_rows, recipe.priority_exponent, recipe.priority_floor_s
        ).to(device)
        self._best = Actor(self._learner.task.even_split, recipe.width)
        self._history: list[Metrics] = []
        self._parts: dict[str, Any] = {
            "networks": self._learner.networks,
            "optimiser": self._learner.optimiser,
            "replay": self._replay,
            "best": self._best,
        }
        self._identity = {
            "format": _CHECKPOINT_FORMAT,
            "surrogate": bundle.manifest.checksums[SURROGATE_FILE],
            **asdict(recipe),
        }

    def resume(self) -> None:
        path = self._work / CHECKPOINT_FILE
        try:
            saved = torch.load(path, map_location=self._replay.rows.device, weights_only=True)
        except Exception as error:  # a damaged archive fails in many ways
            raise InputError(f"{path} cannot be resumed: {str(error).splitlines()[0]}") from error
        for name, value in self._identity.items():
            if saved["identity"].get(name) != value:
                raise InputError(
                    f"{path} was made with {name} {saved['identity'].get(name)}, not {value}"
                )
        # The groups hold this device's settings; only the moments carry over.
        saved["optimiser"]["param_groups"] = self._learner.optimiser.state_dict()["param_groups"]
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        self._history = [Metrics(*row) for row in saved["history"]]

    def run(self) -> Trained:
        recipe, history = self._recipe, self._history
        self._work.mkdir(parents=True, exist_ok=True)
        done, seconds_before = (history[-1].updates, history[-1].seconds) if history else (0, 0.0)
        began = time.perf_counter() - seconds_before
        torch.manual_seed(recipe.seed + done)
        pool = WorkerPool(self._bundle.folder, recipe, self._learner.networks, recipe.seed + done)
        with pool, tqdm(desc="actor", total=recipe.updates, initial=done, disable=None) as bar:
            evaluator = Evaluator(self._bundle, recipe.evaluation_states)
            for _ in range(0 if done else _FIRST_ROUNDS):
                pool.start_round()
                self._replay.add(*pool.finish_round())
            while done < recipe.updates:
                pool.start_round()
                td_error_s = self._learn(done / recipe.updates)
                self._replay.add(*pool.finish_round())
                done += recipe.updates_a_round
                bar.update(recipe.updates_a_round)
                due = done % recipe.updates_between_evaluations < recipe.updates_a_round
                if due or done >= recipe.updates:
                    regret = evaluator.regret(self._learner.networks.actor)
                    seconds, laps = round(time.perf_counter() - began, 1), self._replay.inserted
                    self._record(Metrics.of(done, seconds, laps, float(td_error_s), regret))
                    _report(bar, self._history[-1])
        plot_learning_curve(self._work, history)
        return Trained(self._best, min((row.regret for row in history), key=score_s), history[-1])

    def _learn(self, progress: float) -> torch.Tensor:
        recipe = self._recipe
        first = recipe.first_importance_exponent
        sample = self._replay.sample(
            recipe.updates_a_round, recipe.batch_size, first + (1 - first) * progress
        )
        self._learner.set_progress(progress)
        td_errors_s = torch.stack(list(map(self._learner.update, sample.rows, sample.weights)))
        self._replay.prioritise(sample.indexes, td_errors_s)
        return td_errors_s.abs().mean()

    def _record(self, metrics: Metrics) -> None:
        if all(score_s(metrics.regret) < score_s(row.regret) for row in self._history):
            self._best.load_state_dict(self._learner.networks.actor.state_dict())
        self._history.append(metrics)
        saved = {name: part.state_dict() for name, part in self._parts.items()}
        buffer = io.BytesIO()
        torch.save(
            {**saved, "identity": self._identity, "history": list(map(tuple, self._history))},
            buffer,
        )
        replace_file(self._work / CHECKPOINT_FILE, buffer.getvalue())
        write_metrics(self._work, self._history)
