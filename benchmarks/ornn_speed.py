"""Time one forward and backward pass of nets.ORNN against the plain transcription of (10)."""

import argparse
import importlib.metadata
import multiprocessing
import platform
import resource
import statistics
import sys
import time
from pathlib import Path

import torch
from machine import processor

import nets
from nets.capture import WARM_UP, CapturedStep
from numerics.files import write_atomically

DEPTH = 16
RANK = 4
ROUNDS = 9
BATCHES = {8: 256, 16: 256, 32: 256, 64: 256, 128: 256, 256: 256, 512: 64, 1024: 16}
TARGETS = {32: 5, 128: 6, 256: 9}
"""Speed-ups with a fixed B. Only at these sizes is the plain transcription compiled, which takes long."""
THREADS_TARGET = 1.7
GPU_TARGETS = {n: 10 for n in BATCHES if n <= 128}
LARGE = 65_536
LARGE_BATCH = 16


def plain(net, fixed, X):
    """Form each matrix from its factors, then one bmm for X h and four products."""
    h = net.h0.expand(len(X), -1)
    for factors, (b0, b1), parts in zip(net.factors[:, 0], net.biases, fixed, strict=True):
        A0, B0, A1, B1 = parts + factors[:, 0].mT @ factors[:, 1]
        Xh = torch.bmm(X, h[..., None])[..., 0]
        h = b0 + h @ A0.T + Xh @ B0.T + torch.relu(b1 + h @ A1.T + Xh @ B1.T)
    return h


def training_step(net, forward, *, kernel="auto", threads=1):
    def step():
        torch.set_num_threads(threads)
        net.zero_grad()
        with nets.kernels.using(kernel):
            loss = forward().square().mean()
        loss.backward()
        return loss.detach()

    return step


def captured(step, device):
    replay = CapturedStep(step, torch.device(device))
    for _ in range(WARM_UP + 1):
        replay()
    return replay


def medians(steps, device, clock):
    """Milliseconds for each step. The steps take turns, and each timed call follows an untimed one."""
    times = {name: [] for name in steps}
    synchronize = torch.get_device_module(device).synchronize
    for _ in range(ROUNDS):
        for name, step in steps.items():
            step()
            synchronize()
            start = clock()
            step()
            synchronize()
            times[name].append(1e3 * (clock() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def measure(n, options):
    torch.manual_seed(0)
    device = options.device
    kernel = "auto" if device == "cpu" else "triton"
    default = nets.ORNN(n, DEPTH, RANK, device=device)
    physical = nets.ORNN(n, DEPTH, RANK, fixed={"A0": 1, "B0": -0.1}, device=device)
    full = nets.ORNN(n, DEPTH, RANK, fixed={"A0": 1, "B0": 0.1 * torch.randn(n, n) / n**0.5}, device=device)
    toeplitz = nets.Toeplitz(torch.randn(BATCHES[n], n, device=device) / n**0.5)
    X = toeplitz.dense()
    fixed = physical.fixed.matrices()[:, 0]
    steps = {"plain": training_step(physical, lambda: plain(physical, fixed, X))}
    cases = {
        "fixed B": (physical, X),
        "full B": (full, X),
        "default": (default, X),
        "Toeplitz": (default, toeplitz),
    }
    for name, (net, inputs) in cases.items():
        with torch.no_grad(), nets.kernels.using(kernel):
            expected = plain(net, net.fixed.matrices()[:, 0], X)
            torch.testing.assert_close(net(inputs), expected, rtol=1e-3, atol=1e-4)
        steps[name] = training_step(net, lambda net=net, inputs=inputs: net(inputs), kernel=kernel)
        steps[f"{name}, no kernel"] = training_step(
            net, lambda net=net, inputs=inputs: net(inputs), kernel="torch"
        )
    steps["read X"] = X.sum
    if n in TARGETS and options.compile:
        compiled = torch.compile(plain, dynamic=False)
        steps["compiled"] = training_step(physical, lambda: compiled(physical, fixed, X))
    if device != "cpu":
        steps["captured"] = captured(steps["fixed B"], device)
    clock = time.process_time if options.cpu_time else time.perf_counter
    times = medians(steps, device, clock)
    if device == "cpu" and not options.cpu_time:
        # Apart from the others: a second thread spins after its work, and would disturb them.
        pair = {
            f"threads {count}": training_step(physical, lambda: physical(X), threads=count)
            for count in (1, 2)
        }
        times |= medians(pair, device, clock)
    return times


def peak_memory():
    """GiB of resident memory, torch included, after three Adam steps on a large Toeplitz operator."""
    torch.set_num_threads(1)
    batch = nets.Toeplitz(torch.randn(LARGE_BATCH, LARGE) / LARGE**0.5), torch.zeros(LARGE_BATCH, LARGE)
    nets.train(nets.ORNN(LARGE, DEPTH, RANK), lambda: batch, steps=3, learning_rate=1e-5, progress=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


def table(header, rows):
    return [
        f"| {' | '.join(header)} |",
        "|--:" * len(header) + "|",
        *(f"| {' | '.join(row)} |" for row in rows),
    ]


def against_plain(times, name):
    return f"{times[name]:.1f} ({times['plain'] / times[name]:.1f}×)" if name in times else ""


def judged(value, target):
    return f"{target}×: {'met' if value >= target else 'missed'}"


def fixed_b_table(results, device):
    header = ["n", "batch", "plain, ms", "plain, compiled", "no kernel", "`ORNN`", "target", "over the floor"]
    header += ["full B0"] if device == "cpu" else ["full B0", "captured"]
    rows = []
    for n, times in results.items():
        target = (TARGETS if device == "cpu" else GPU_TARGETS).get(n)
        best = min(times["fixed B"], times.get("captured", times["fixed B"]))
        row = [str(n), str(BATCHES[n]), f"{times['plain']:.1f}"]
        row += [against_plain(times, name) for name in ("compiled", "fixed B, no kernel", "fixed B")]
        row.append(judged(times["plain"] / best, target) if target else "")
        row.append(f"{best / (2 * times['read X']):.1f}")
        row += [against_plain(times, name) for name in ("full B", "captured") if name in times]
        rows.append(row)
    return table(header, rows)


def default_table(results):
    names = ("default, no kernel", "default", "Toeplitz, no kernel", "Toeplitz")
    rows = [[str(n), *(against_plain(times, name) for name in names)] for n, times in results.items()]
    return table(["n", "dense, no kernel", "dense", "Toeplitz, no kernel", "Toeplitz"], rows)


def threads_table(results):
    rows = []
    for n, times in results.items():
        gain = times["threads 1"] / times["threads 2"]
        cells = [f"{times['threads 1']:.1f}", f"{times['threads 2']:.1f}", f"{gain:.2f}×"]
        rows.append([str(n), *cells, judged(gain, THREADS_TARGET) if n in TARGETS else ""])
    return table(["n", "one thread, ms", "two threads, ms", "gain", "target"], rows)


def page(results, memory, options):
    on_cpu = options.device == "cpu"
    lines = [
        "# Speed of an ORNN training step\n",
        f"One forward and backward pass at depth {DEPTH} and rank {RANK}, in float32. Each figure is the "
        f"median of {ROUNDS} rounds in milliseconds{' of CPU time' if options.cpu_time else ''}, with the "
        "speed-up over the plain transcription in brackets. That one forms every matrix, so it takes equally "
        'long for all the networks. "No kernel" is `nets.kernels.using("torch")`, as without Numba.',
        "\n## With a fixed B\n",
        *fixed_b_table(results, options.device),
        "\nThe network is residual, with B0 = −0.1 I. In the column of a full B0, all layers share one "
        "random matrix instead. The floor is the time to read X twice, once for each direction, as `X.sum()` "
        f"does it. The kernel reads it {2 * DEPTH - 3} more times from the cache.",
        "\n## The default network\n",
        *default_table(results),
        "\nWhere `ORNN` takes no kernel, the two columns of a pair run the same code, and show the noise.",
    ]
    if on_cpu and not options.cpu_time:
        lines += ["\n## Two threads, with a fixed B\n", *threads_table(results)]
    hardware = processor() if on_cpu else torch.cuda.get_device_name(options.device)
    compiler = "numba" if on_cpu else "triton"
    return [
        *lines,
        "\n## Memory\n",
        f"Three Adam steps on a Toeplitz operator with n = {LARGE:,} and batch {LARGE_BATCH} peak at "
        f"{memory:.2f} GiB of resident memory on the CPU, with torch itself included.",
        f"\n{hardware}; one thread unless stated; Python {platform.python_version()}, "
        f"torch {torch.__version__}, {compiler} {importlib.metadata.version(compiler)}.",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="with cuda, the kernel is Triton's")
    parser.add_argument("--sizes", type=int, nargs="+", choices=BATCHES, default=list(BATCHES))
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; leaves out two threads")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "ornn_speed.md")
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        memory = pool.apply(peak_memory)
    results = {}
    for n in sorted(options.sizes):
        torch.set_num_threads(1)
        results[n] = measure(n, options)
    lines = page(results, memory, options)
    write_atomically(options.out, "\n".join(lines) + "\n")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
