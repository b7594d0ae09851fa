"""A small training loop for the regularised loss (105)."""

from collections.abc import Callable
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from nets.descent import adam, cosine, descend

Batch = tuple[Any, Tensor]


def squared_error(output: Tensor, target: Tensor) -> Tensor:
    """The loss (104), |output - target|², averaged over the batch."""
    if output.shape != target.shape:
        raise ValueError(f"the output has shape {tuple(output.shape)} but the target {tuple(target.shape)}")
    return (output - target).square().sum() / len(output)


def compile_objective(objective: Callable[..., Any], *, replayed: bool = True) -> Callable[..., Any]:
    """Compile a loss as one graph. If `replayed`, on CUDA its two passes become CUDA graphs of their own."""

    def call(*arguments: Any) -> Any:
        return objective(*arguments)

    # torch keeps at most 8 graphs for a code object, which all closures of one `def` would share.
    call.__code__ = call.__code__.replace()
    mode = "reduce-overhead" if replayed else "default"
    graph = torch.compile(call, mode=mode, fullgraph=True, dynamic=False)

    def step(*arguments: Any) -> Any:
        torch.compiler.cudagraph_mark_step_begin()
        return graph(*arguments)

    return step


def train(
    net: nn.Module,
    data: Batch | Callable[[], Batch],
    *,
    steps: int = 1000,
    batch_size: int = 64,
    learning_rate: float = 1e-2,
    alpha: float = 0.0,
    project: bool = False,
    loss: Callable[[Tensor, Tensor], Tensor] = squared_error,
    after_step: Callable[[int, float], object] | None = None,
    compiled: bool = False,
    captured: bool = False,
    progress: bool = True,
    seed: int = 0,
) -> list[float]:
    """Minimise loss + alpha·R by Adam with a cosine schedule, and return each step's loss without alpha·R.

    Args:
        net: any module; `alpha` needs its `penalty()` and `project` its `project_()`.
        data: tensors (inputs, targets) to draw batches from, or a function that returns a fresh batch.
        steps: the number of updates.
        batch_size: rows drawn from the tensors, with replacement; all of them if there are no more.
        learning_rate: that of the first step.
        alpha: the weight of the penalty R.
        loss: maps a batch's outputs and targets to a scalar.
        project: return to Θ after every step.
        after_step: called with the step's index and loss, after the update and the projection.
        compiled: run the objective through `compile_objective`. The first step then takes much longer.
        captured: on CUDA, replay each whole step as one graph, Adam and the projection included. Batches
            must keep their shape. `after_step` makes the host wait for every step.
        progress: show a bar when the standard error stream is a terminal.
        seed: fixes the order of the batches.

    >>> from nets import ORNN
    >>> X = torch.randn(32, 2, 2)
    >>> losses = train(ORNN(2, depth=1), (X, X[:, 0]), steps=20)
    >>> losses[-1] < losses[0]
    True
    """
    if steps < 1 or batch_size < 1 or not learning_rate > 0 or not alpha >= 0:
        raise ValueError(
            "steps, batch_size and learning_rate must be positive and alpha not negative; "
            f"got {steps}, {batch_size}, {learning_rate} and {alpha}"
        )
    model: Any = net
    draw = data if callable(data) else _batches(*data, batch_size, seed)

    def objective(inputs: Any, targets: Tensor) -> tuple[Tensor, Tensor]:
        misfit = loss(net(inputs), targets)
        total = misfit + alpha * model.penalty() if alpha else misfit
        return total, misfit.detach()

    losses: list[Any] = []
    with _bar(progress) as bar:
        task = bar.add_task("training", total=steps, loss="")

        def record(step: int, misfit: Tensor) -> None:
            losses.append(misfit if captured else misfit.item())
            if after_step is not None:
                after_step(step, misfit.item())
            bar.update(task, advance=1, loss="" if captured else f"loss {losses[-1]:.3g}")

        descend(
            adam(net.parameters(), learning_rate, captured=captured),
            compile_objective(objective, replayed=not captured) if compiled else objective,
            steps=steps,
            draw=lambda step: draw(),
            rate=cosine(steps),
            project=model.project_ if project else lambda: None,
            after_step=record,
            captured=captured,
        )
    return torch.stack(losses).tolist() if captured else losses


def _batches(inputs: Tensor, targets: Tensor, size: int, seed: int) -> Callable[[], Batch]:
    if len(inputs) != len(targets) or not len(inputs):
        raise ValueError(
            f"need as many targets as inputs, at least one; got {len(targets)} and {len(inputs)}"
        )
    generator = torch.Generator().manual_seed(seed)

    def draw() -> Batch:
        if size >= len(inputs):
            return inputs, targets
        rows = torch.randint(len(inputs), (size,), generator=generator)
        if isinstance(inputs, Tensor) and inputs.is_cuda and targets.is_cuda:
            rows = rows.pin_memory().to(inputs.device, non_blocking=True)  # indexing would wait for the copy
        return inputs[rows], targets[rows]

    return draw


def _bar(wanted: bool) -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    return Progress(*columns, console=console, transient=True, disable=not (wanted and console.is_terminal))
