"""The Ape-X loop: workers fill the replay, the learner drains it, the evaluator keeps the best."""

import io
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, NamedTuple

import torch
from tqdm import tqdm

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import SURROGATE_FILE
from liftcoast.errors import InputError
from liftcoast.files import replace_file
from liftcoast_training.progress import Report, unreported
from liftcoast_training.rl.learner import Learner
from liftcoast_training.rl.metrics import Metrics, plot_learning_curve, write_metrics
from liftcoast_training.rl.plateau import BUDGET_SPENT, Pace, pace_after
from liftcoast_training.rl.pool import WorkerPool
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.replay import ReplayMemory
from liftcoast_training.rl.task import Networks, R, Task

CHECKPOINT_FILE = "checkpoint.pt"
_CHECKPOINT_FORMAT = 2
_CHECKPOINT_SHARE = 0.02
"""Of the time, at most. A replay of millions of rows is too slow to save at every evaluation."""
_FIRST_ROUNDS = 4


class Trained(NamedTuple, Generic[R]):
    """The result of a training run."""

    actor: Any
    """The best that the evaluator saw."""
    result: R
    agent: Networks[Any, Any]
    """As training left it."""
    history: list[Metrics[R]]
    stop_reason: str


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device is cuda, but torch finds no GPU; allowed here is auto or cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _report(bar: Any, metrics: Metrics[R]) -> None:
    news = metrics.losses.summary
    bar.set_postfix_str(news)
    if bar.disable:  # a log file or the window gets lines instead of a bar
        print(f"update {metrics.updates:,}: {news}", flush=True)


class Trainer(Generic[R]):
    """One training run, which saves checkpoints and can resume from them."""

    def __init__(
        self,
        bundle: Bundle,
        task: Task[R],
        agent_type: Callable[[Bundle, Recipe], Networks[Any, Any]],
        recipe: Recipe,
        device: torch.device,
        work: Path,
    ) -> None:
        torch.set_num_threads(1)  # these matrices are too small to share out
        # A settled choice has gradients small enough to halve the speed.
        torch.set_flush_denormal(True)
        torch.manual_seed(recipe.seed)
        self._bundle, self._recipe, self._work, self._task = bundle, recipe, work, task
        self._learner = Learner(agent_type(bundle, recipe), device)
        self._replay = ReplayMemory(
            recipe.replay_rows,
            recipe.priority_exponent,
            recipe.priority_floor,
            self._learner.agent.row_width,
        )
        self._replay.to(device)
        self._best = deepcopy(self._learner.agent.actor).cpu()
        self._next_checkpoint_s = 0.0
        self._history: list[Metrics[R]] = []
        self._parts: dict[str, Any] = {
            "agent": self._learner.agent,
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
        self._history = [Metrics.of(row, self._task.result) for row in saved["history"]]

    def run(self, report: Report = unreported, while_it_helps: bool = False) -> Trained[R]:
        """Spends the recipe's budget, or with `while_it_helps` at most that."""
        recipe, history, agent = self._recipe, self._history, self._learner.agent
        self._work.mkdir(parents=True, exist_ok=True)
        done, seconds_before, learner_s = history[-1][:3] if history else (0, 0.0, 0.0)
        began = time.perf_counter() - seconds_before
        progress = recipe.progress(done, learner_s)
        pace = self._pace() if while_it_helps else Pace()
        torch.manual_seed(recipe.seed + done)
        pool = WorkerPool(self._bundle.folder, agent, recipe.seed + done, self._task.worker)
        total = None if recipe.minutes else recipe.updates
        with pool, tqdm(desc="actor", total=total, initial=done, disable=None) as bar:
            evaluate = self._task.evaluator(self._bundle, recipe)
            for _ in range(0 if done else _FIRST_ROUNDS):
                pool.start_round()
                self._replay.add(*pool.finish_round())
            while progress < 1 and not pace.stop_reason:
                round_began_s = time.process_time()
                pool.start_round()
                td_error = self._learn(progress, pace)
                self._replay.add(*pool.finish_round())
                learner_s += time.process_time() - round_began_s
                done += recipe.updates_a_round
                processor_s = learner_s + pool.processor_s
                progress = recipe.progress(done, processor_s)
                report(progress)
                bar.update(recipe.updates_a_round)
                due = done % recipe.updates_between_evaluations < recipe.updates_a_round
                if due or progress >= 1:
                    times_s = round(time.perf_counter() - began, 1), round(processor_s, 3)
                    learned = round(float(td_error), 5), evaluate(agent.actor)
                    self._record(Metrics(done, *times_s, self._replay.inserted, *learned))
                    pace = self._pace() if while_it_helps else pace
                    last = progress >= 1 or pace.stop_reason
                    if last or time.perf_counter() >= self._next_checkpoint_s:
                        self._save()
                    write_metrics(self._work, history)
                    _report(bar, history[-1])
        plot_learning_curve(self._work, history, self._task.curves)
        best = min(history, key=self._score).losses
        return Trained(self._best, best, agent, history, pace.stop_reason or BUDGET_SPENT)

    def _pace(self) -> Pace:
        evaluations = [metrics.losses for metrics in self._history]
        return pace_after(evaluations, self._recipe, self._task.patience)

    def _learn(self, progress: float, pace: Pace) -> torch.Tensor:
        recipe = self._recipe
        first = recipe.first_importance_exponent
        sample = self._replay.sample(
            recipe.updates_a_round, recipe.batch_size, first + (1 - first) * progress
        )
        self._learner.set_progress(progress, pace.rate_share)
        td_errors = torch.stack(list(map(self._learner.update, sample.rows, sample.weights)))
        self._replay.prioritise(sample.indexes, td_errors)
        return td_errors.abs().mean()

    def _score(self, metrics: Metrics[R]) -> float:
        return metrics.losses.score(self._recipe)

    def _record(self, metrics: Metrics[R]) -> None:
        if all(self._score(metrics) < self._score(row) for row in self._history):
            self._best.load_state_dict(self._learner.agent.actor.state_dict())
        self._history.append(metrics)

    def _save(self) -> None:
        began = time.perf_counter()
        saved = {name: part.state_dict() for name, part in self._parts.items()}
        history = [metrics.row for metrics in self._history]
        buffer = io.BytesIO()
        torch.save({**saved, "identity": self._identity, "history": history}, buffer)
        replace_file(self._work / CHECKPOINT_FILE, buffer.getvalue())
        self._next_checkpoint_s = began + (time.perf_counter() - began) / _CHECKPOINT_SHARE
