"""Writes an experiment's page, figures and results.json."""

import json
import re
from pathlib import Path

from lemmacheck.figures import embed
from lemmacheck.file_names import FileNames
from lemmacheck.markdown import Markdown, render, text
from numerics.exhibits import Exhibit, Plot, Table
from numerics.experiments.report import Report
from numerics.experiments.setup import Setup, versions
from numerics.experiments.storage import plain
from numerics.files import write_atomically

FORMAT = 1
_WORDS_IN_A_NAME = 6


def write(report: Report, name: str, setup: Setup, out: Path) -> None:
    """Write the files of the experiment `name` in the folder `out`."""
    names = FileNames("figure")
    plots = [block for section in report.sections for block in section.blocks if isinstance(block, Plot)]
    legend = list(dict.fromkeys(series.label for plot in plots for series in plot.series))

    def shown(block: str | list[str] | Exhibit) -> Markdown:
        if isinstance(block, str):
            return text(block)
        if isinstance(block, list):
            return Markdown("\n".join(f"- {text(item)}" for item in block))
        words = re.findall("[a-z0-9]+", block.title.lower())
        file_name = "" if isinstance(block, Table) else names.new(" ".join(words[:_WORDS_IN_A_NAME]))
        return embed(block, out, file_name, legend)

    record = plain(
        {
            "format": FORMAT,
            "experiment": name,
            "scale": setup.scale,
            "seed": setup.seed,
            "device": setup.device,
            "versions": versions(),
            "configuration": report.configuration,
            "results": report.results,
            # Without its time, a run is the same whether it was resumed, shared out or neither.
            "runs": [{key: run[key] for key in run if key != "cpu_seconds"} for run in setup.runs],
        }
    )
    sections = [(section.heading, list(map(shown, section.blocks))) for section in report.sections]
    page = render("experiment.md.j2", title=report.title, sections=sections, setup=setup, **record)
    strict = json.loads(json.dumps(record), parse_constant=lambda _: None)  # JSON has no NaN or infinity
    write_atomically(out / "results.json", json.dumps(strict, indent=1, ensure_ascii=False) + "\n")
    write_atomically(out / "README.md", page)
