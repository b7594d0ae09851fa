"""The printed tables of the regressors paper, shown beside the claims about them."""

import math
from collections.abc import Iterator

from numerics.exhibits import Table
from numerics.probing import Run, study
from theory.papers.regressors.claims.rankings import table_1, table_2
from theory.papers.regressors.tables import TABLE_1, TABLE_2


@study(table_1)
def printed_table_1(run: Run) -> Iterator[Table]:
    ranked = sorted(TABLE_1.items(), key=lambda item: item[1].gap)
    yield Table(
        "Table 1 of the paper, sorted by gap",
        ["regulariser", "test loss", "gap"],
        [[name, str(row.test_loss), str(row.gap)] for name, row in ranked],
    )


@study(table_2)
def printed_table_2(run: Run) -> Iterator[Table]:
    ranked = sorted(TABLE_2.items(), key=lambda item: item[1].gap)
    yield Table(
        "Table 2 of the paper, sorted by gap",
        [
            "regulariser",
            "test loss",
            "gap",
            "PSNR",
            "dB if the loss is squared",
            "dB if it is a root mean square",
        ],
        [
            [name, *map(str, row), -10 * math.log10(row.test_loss), -20 * math.log10(row.test_loss)]
            for name, row in ranked
        ],
        caption="The last two columns are computed from the printed loss, for pixels in [0, 1]. A mean of "
        "PSNRs is at least the PSNR of the mean loss, so the printed losses fit mean squared errors. The "
        "theorems are about the unsquared loss.",
    )
