"""Worker processes, kept in step with the learner.

Weights go out and laps come back through shared memory; a pipe carries only "go" and a time.
Workers drive one round ahead while the learner updates, so the ratio of samples to inserts is
exact, nothing needs a lock, and a seed repeats its run.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.processes import CHILDREN, ChildDiedError, follow_parent
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import Networks, Worker
from liftcoast_training.rl.worker import RolloutWorker


def _serve(
    folder: Path,
    agent_type: Callable[[Bundle, Recipe], Networks[Any, Any]],
    worker_type: Callable[[Any], Worker],
    recipe: Recipe,
    seed: int,
    weights: Tensor,
    laps: Tensor,
    pipe: Connection,
) -> None:
    follow_parent()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    agent = agent_type(Bundle(folder), recipe)
    vector_to_parameters(weights, agent.parameters())  # views of the shared memory
    worker = None
    try:
        while pipe.recv_bytes():
            began_s = time.process_time()
            worker = worker or worker_type(agent)
            laps[:, :-1], laps[:, -1] = worker.collect()
            pipe.send(time.process_time() - began_s)
    except (EOFError, ConnectionError):
        return


class WorkerPool:
    """The worker processes of one training run."""

    def __init__(
        self,
        folder: Path,
        agent: Networks[Any, Any],
        seed: int,
        worker_type: Callable[[Any], Worker] = RolloutWorker,
    ) -> None:
        self._types = type(agent), worker_type
        self._folder, self._agent, self._seed, recipe = folder, agent, seed, agent.recipe
        self.processor_s = 0.0
        """What the workers have spent on their rounds, all together."""
        self._weights = parameters_to_vector(agent.parameters()).detach().cpu().share_memory_()
        self._laps = torch.zeros(
            recipe.workers, recipe.rows_a_round, agent.row_width + 1
        ).share_memory_()
        self._processes: list[Any] = []
        self._pipes: list[Any] = []

    def __enter__(self) -> Self:
        for number, laps in enumerate(self._laps):
            ours, theirs = CHILDREN.Pipe()
            seed = 1000 * self._seed + number + 1
            recipe = self._agent.recipe
            arguments = (self._folder, *self._types, recipe, seed, self._weights, laps, theirs)
            process = CHILDREN.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            theirs.close()  # so that its death reads as the end of the pipe
            self._processes.append(process)
            self._pipes.append(ours)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for process, pipe in zip(self._processes, self._pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()

    def start_round(self) -> None:
        self._weights.copy_(parameters_to_vector(self._agent.parameters()).detach())
        with self._noticing_deaths():
            for pipe in self._pipes:
                pipe.send_bytes(b"go")

    def finish_round(self) -> tuple[Tensor, Tensor]:
        """The round's rows and TD errors. They are valid until the next round starts."""
        with self._noticing_deaths():
            self.processor_s += sum(pipe.recv() for pipe in self._pipes)
        laps = self._laps.flatten(0, 1)
        return laps[:, :-1], laps[:, -1]

    @contextmanager
    def _noticing_deaths(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError) as error:
            raise ChildDiedError(
                "a worker process died; --resume goes on from the last checkpoint"
            ) from error
