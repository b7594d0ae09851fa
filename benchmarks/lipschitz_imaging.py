"""`lipschitz` on the models of inverse problems, beside an earlier release.

PYTHONPATH=RELEASE python benchmarks/lipschitz_imaging.py [--denoisers DIR] [--peers] --json before.json
python benchmarks/lipschitz_imaging.py [--denoisers DIR] [--peers] [--before before.json] [--only REGEX]

RELEASE is a checkout of release 0.1.0. DIR holds RealSN_SimpleCNN_noise15.safetensors and
DnCNN_noise15.safetensors. --peers needs deel-torchlip and orthogonium.
"""

import argparse
import inspect
import json
import multiprocessing
import re
import resource
import time
from importlib.metadata import version
from pathlib import Path

import imaging_models
import torch
from machine import processor

import numerics
from numerics.files import write_atomically
from numerics.lipschitz_bounds import recheck

HERE = Path(__file__).resolve()


def measure(build, sender, rechecks):
    torch.manual_seed(0)
    case = build()
    found = {"known": case.known, "by_hand": case.by_hand}
    options = case.options or {}
    start = time.process_time()
    try:
        if not options.keys() <= inspect.signature(numerics.lipschitz).parameters.keys():
            raise ValueError("it lacks an option")
        bracket = numerics.lipschitz(
            case.model.eval(), case.shape, case.seconds, reproducible=True, **options
        )
    except (ValueError, TypeError) as error:
        found["refusal"] = str(error)
    else:
        found |= {"lower": bracket.lower, "upper": bracket.upper, "seconds": time.process_time() - start}
        found["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        if rechecks:
            recheck(case.model, bracket.certificate)
    sender.send(found)


def measured(name, build, rechecks):
    """In a process of its own, so that the peak memory is its own."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=measure, args=(build, sender, rechecks))
    process.start()
    sender.close()
    found = receiver.recv()
    process.join()
    print(name, found, flush=True)
    return found


def bracket(found):
    if found is None:
        return ""
    return "refused" if "refusal" in found else f"[{found['lower']:.5g}, {found['upper']:.5g}]"


def row(name, before, now):
    reference = now["known"] or now["by_hand"]
    cells = [name, bracket(before), bracket(now), "", "", "", ""]
    if reference:
        cells[3] = f"{reference:.5g}" + (" by hand" if now["by_hand"] else "")
    if "upper" in now:
        cells[4:] = (
            f"{now['upper'] / reference:.4f}" if reference else "",
            f"{now['seconds']:.1f}",
            f"{now['memory']:.2f}",
        )
    return f"| {' | '.join(cells)} |"


def page(groups, before, now):
    lines = ["# Lipschitz brackets for inverse problems"]
    for title, models in groups.items():
        lines += [
            f"\n## {title}\n",
            "| model | release 0.1.0 | now | known | upper / known | CPU seconds | peak GiB |",
            "|---|---|---|--:|--:|--:|--:|",
            *(row(name, before.get(name), now[name]) for name in models if name in now),
        ]
    lines += [
        "\nBoth releases get the same budget of work (`reproducible=True`), and each certificate of this "
        "one was rechecked. A model also counts as refused where the release lacks an option that it needs. "
        "The budgets are short, 5 seconds for most rows, so a wide bracket may narrow with more. "
        "All but the denoisers are untrained. These are the models on which the methods were developed.",
        '\n"Known" is the norm of the dense matrix for a linear model, and otherwise what the construction '
        "gives; for the libraries' layers, the 1 that they promise. The denoisers are those of Ryu et al. "
        "(ICML 2019), from the GitHub repository uclaopt/Provable_Plug_and_Play; R predicts the noise.",
        f"\nOne run each, seed 0, one thread. {processor()}; torch {torch.__version__}.",
    ]
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--denoisers", type=Path)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--only", default="", help="print the rows that match, and write no page")
    parser.add_argument("--json", type=Path, help="write the figures there, and no page")
    parser.add_argument("--out", type=Path, default=HERE.parent / "results" / "lipschitz_imaging.md")
    options = parser.parse_args()
    torch.set_num_threads(1)
    groups = {"Operators, unrolled methods and activations": imaging_models.MODELS}
    if options.denoisers:
        groups["Trained denoisers"] = imaging_models.denoisers(options.denoisers)
    if options.peers:
        title = f"Layers of deel-torchlip {version('deel-torchlip')} and orthogonium {version('orthogonium')}"
        groups[title] = imaging_models.PEERS
    chosen = {
        name: build
        for group in groups.values()
        for name, build in group.items()
        if re.search(options.only, name)
    }
    numerics.lipschitz(torch.nn.ReLU(), (1,), 0)  # The first call loads what all rows share.
    now = {name: measured(name, build, rechecks=not options.json) for name, build in chosen.items()}
    if options.json:
        write_atomically(options.json, json.dumps(now))
        return
    before = json.loads(options.before.read_text()) if options.before else {}
    if not options.only:
        write_atomically(options.out, page(groups, before, now))


if __name__ == "__main__":
    main()
