"""Writing the tables and plots of whatever runs are done."""

from pathlib import Path

from matplotlib.figure import Figure

from liftcoast.bundle.bundle import Bundle
from liftcoast.files import replace_file
from liftcoast_training.paper.study.findings import Findings
from liftcoast_training.paper.study.plots import PLOTS
from liftcoast_training.paper.study.programme import Run
from liftcoast_training.paper.study.tables import tables

TABLES_FILE = "tables.md"


def write_report(runs: list[Run], bundle: Bundle, folder: Path) -> None:
    found = Findings(runs, bundle, folder)
    top = f"# The study of {bundle.identity}\n\n{len(found.results)} of {len(runs)} runs are done.\n\n"
    replace_file(folder / TABLES_FILE, "".join([top, *tables(found)]).encode())
    for plot in PLOTS:
        figure = Figure(layout="constrained")
        plot(found, figure)
        figure.savefig(folder / f"{plot.__name__}.png", dpi=90)
