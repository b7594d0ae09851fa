"""How tight the certificates are for trained ORNNs of width 16 and depth 8.

python benchmarks/ornn_certificates.py [--seconds 10] [--out benchmarks/results/ornn_certificates.md]
"""

import argparse
import time
from importlib.metadata import version
from pathlib import Path

import torch
from machine import processor

import nets
import numerics
from lemmacheck.markdown import table
from numerics.files import write_atomically
from numerics.lipschitz_bounds import recheck
from numerics.lipschitz_bounds.ornn import steep_points
from numerics.lipschitz_bounds.ornn.upper import coefficients
from numerics.problems import inversion
from numerics.risk import METHODS
from numerics.risk.losses import Loss, ValueRange

N, DEPTH, STEPS = 16, 8, 800
TRAINING, HELD_OUT, TEST = 10_000, 10_000, 30_000


def resolvent(count, seed):
    """y = (I - X/2)⁻¹ h for Gaussian X scaled to norm 1, so |y| <= 2."""
    X = torch.randn(count, N, N, generator=torch.Generator().manual_seed(seed))
    X /= torch.linalg.matrix_norm(X, 2)[:, None, None]
    h = inversion.right_hand_side(N, torch.float32).expand(count, N)
    return X, torch.linalg.solve(torch.eye(N) - X / 2, h[..., None])[..., 0]


def inverse(count, seed):
    return inversion.sample(count, N, seed=seed, dtype=torch.float32)


# Each task with the radius of its targets, then the rank, the weight decay and the weight of the penalty R.
TASKS = {"resolvent": (resolvent, 2, 16, 1e-4, 0), "inverse": (inverse, 1, 4, 0, 1e-4)}


def trained(pairs, rank, decay, alpha):
    net = nets.ORNN(N, DEPTH, rank)

    def loss(output, target):
        return (output - target).square().sum(1).mean() + decay * net.factors.square().sum()

    nets.train(net, pairs, steps=STEPS, alpha=alpha, loss=loss, progress=False)
    return net.requires_grad_(False)


def largest_output(read):
    """The largest |f| that an ascent over the unit ball finds."""
    Y = steep_points.starts(read, torch.Generator().manual_seed(0))
    for step in range(steep_points.STEPS):
        (towards,) = torch.autograd.grad(read.run(Y.requires_grad_()).norm(dim=-1).sum(), Y)
        Y = steep_points.advance(Y.detach(), towards, 1 - step / steep_points.STEPS)
    return float(read.run(Y).norm(dim=-1).max())


def lipschitz_row(net, seconds):
    start = time.process_time()
    bracket = numerics.lipschitz(net, (N, N), seconds)
    searched = time.process_time()
    recheck(net, bracket.certificate)
    times = [round(searched - start, 1), round(time.process_time() - searched, 2)]
    read = coefficients.read(coefficients.checked_copy(net), torch.zeros(N, N).double(), 1.0)
    largest = largest_output(read)
    methods = ("norms", "ellipsoids", "all layers jointly")
    ratios = [bracket.bounds.get(method, float("nan")) / bracket.lower for method in methods]
    return [bracket.lower, bracket.upper, *ratios, bracket.certificate.metadata["supremum"] / largest, *times]


def risk_row(net, X, y, radius):
    loss = Loss.fixed("squared", None, ValueRange(radius), N)
    held_out, test = loss.unclipped(net(X), y.double()).split([HELD_OUT, TEST])
    risk = float(test.mean())
    ratios = [numerics.risk_bound(held_out, loss.maximum, method=method) / risk for method in METHODS]
    # Mixing in this much of the largest loss leaves the sample as it is in 5% of all draws.
    hidden = 1 - 0.05 ** (1 / HELD_OUT)
    floor = (1 - hidden) * float(held_out.mean()) + hidden * loss.maximum
    return [loss.maximum, risk, float(y.var(0).sum()), *ratios, floor / risk]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results/ornn_certificates.md"))
    options = parser.parse_args()
    torch.set_num_threads(1)
    brackets, risks = [], []
    for name, (sample, radius, *training) in TASKS.items():
        clean, y = sample(TRAINING + HELD_OUT + TEST, 0)
        for seed, noise in enumerate((0.0, 0.02), start=1):
            torch.manual_seed(seed)
            X = clean + noise * torch.randn_like(clean)
            net = trained((X[:TRAINING], y[:TRAINING]), *training)
            brackets.append([name, noise, *lipschitz_row(net, options.seconds)])
            risks.append([name, noise, *risk_row(net, X[TRAINING:], y[TRAINING:], radius)])
            print(brackets[-1], risks[-1], flush=True)
    write_atomically(options.out, page(brackets, risks, options.seconds))


def page(brackets, risks, seconds):
    bracket_columns = ["task", "noise", "lower", "upper", "norms", "ellipsoids", "jointly", "sup ratio"]
    risk_columns = ["task", "noise", "range", "test risk", "constant predictor", *METHODS, "floor"]
    versions = ", ".join(f"{name} {version(name)}" for name in ("lemmacheck", "torch", "numpy", "scipy"))
    return f"""# Certificates for trained ORNNs

Width {N}, depth {DEPTH}, {STEPS} steps of Adam on {TRAINING:,} pairs, one seed a row. *resolvent* learns
(I − X/2)⁻¹h with rank 16 and weight decay; *inverse* learns X⁻¹h with rank 4 and the penalty R. The noise is
the standard deviation of Gaussian noise on each entry of X, in training and testing.

## Lipschitz constant over the unit ball

`numerics.lipschitz` with `seconds={seconds:g}`. Each method's column is its upper bound divided by the lower
bound; the ellipsoids are tuned only far enough to start the joint search. The sup ratio is the upper bound on
the output's norm divided by the largest one found by ascent. Times are CPU-seconds.

{table([*bracket_columns, "search", "recheck"], brackets)}

## Risk at 95% confidence

The loss is the squared distance, after the output is shrunk to the ball that holds the targets, which
guarantees the range. Each method's column is its bound from {HELD_OUT:,} held-out pairs, divided by the test
risk on {TEST:,} others. The floor is about the least ratio that a valid method can be expected to give: a
share of 3/N of the largest loss goes unseen in 5% of all samples of size N.

{table(risk_columns, risks)}

{processor()}, one thread; {versions}.
"""


if __name__ == "__main__":
    main()
