"""What reflected and replicated borders add to the upper bound, beside the same weights with zero borders.

python benchmarks/lipschitz_borders.py [--denoisers DIR]

DIR holds RealSN_SimpleCNN_noise15.safetensors.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import torch
from imaging_models import EVERY_SIZE, Function, convolutions, denoiser
from machine import processor
from torch import nn

import numerics
from numerics.files import write_atomically
from numerics.lipschitz_bounds import recheck

PAGE = Path(__file__).resolve().parent / "results" / "lipschitz_borders.md"
SIZES = {"64×64": (1, 64, 64), "every": EVERY_SIZE}
SECONDS = 10
DENOISER_SECONDS = 30


def plain(depth, width, mode):
    return convolutions([1, *[width] * (depth - 1), 1], mode)


def residual(mode):
    blocks = [Function(lambda x, own: x + own(x), convolutions([8] * 3, mode)) for _ in range(4)]
    return nn.Sequential(convolutions([1, 8], mode), nn.ReLU(), *blocks, convolutions([8, 1], mode))


def strided(mode):
    model = plain(6, 8, mode)
    model[2].stride = model[6].stride = (2, 2)
    return model


MODELS = {
    **{f"{depth} layers": partial(plain, depth, 8) for depth in (3, 6, 12)},
    "6 layers of 32 channels": partial(plain, 6, 32),
    "4 residual blocks": residual,
    "6 layers, two with stride 2": strided,
}


def measured(build, mode, shape, seconds):
    torch.manual_seed(0)
    model = build(mode=mode)
    start = time.process_time()
    bracket = numerics.lipschitz(model, shape, seconds, reproducible=True)
    taken = time.process_time() - start
    recheck(model, bracket.certificate)
    return bracket, taken


def row(name, build, size, seconds):
    runs = [measured(build, mode, SIZES[size], seconds) for mode in ("zeros", "reflect", "replicate")]
    brackets, times = zip(*runs, strict=True)
    cells = [name, size, *(f"[{own.lower:.3g}, {own.upper:.4g}]" for own in brackets)]
    cells += [f"{own.upper / brackets[0].upper:.2f}" for own in brackets[1:]]
    line = f"| {' | '.join(cells)} | {max(times):.0f} |"
    print(line, flush=True)
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--denoisers", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cases = [(name, build, SECONDS) for name, build in MODELS.items()]
    if options.denoisers:
        cases.append(("RealSN_SimpleCNN", partial(denoiser, options.denoisers), DENOISER_SECONDS))
    lines = [
        "# Reflected and replicated borders\n",
        "| model | size | zeros | reflect | replicate | reflect / zeros | replicate / zeros "
        "| most CPU seconds |",
        "|---|---|---|---|---|--:|--:|--:|",
        *(row(name, build, size, seconds) for name, build, seconds in cases for size in SIZES),
        "\nEach row has the same weights with three borders, and the ratios are those of the upper bounds. "
        "The models are untrained ReLU networks of 3 × 3 filters, 8 channels wide unless stated, with "
        f"`seconds={SECONDS}`. RealSN_SimpleCNN (Ryu et al., ICML 2019) has four layers of 64 channels, was "
        f"trained with zero borders, and gets `seconds={DENOISER_SECONDS}`. Seconds are counted in work "
        "(`reproducible=True`), and each certificate was rechecked. These are the models on which the method "
        "was developed.",
        f"\nOne run each, seed 0, one thread. {processor()}; torch {torch.__version__}.",
    ]
    write_atomically(PAGE, "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
