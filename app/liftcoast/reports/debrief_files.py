"""A debrief as a PDF or a workbook."""

from pathlib import Path

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.files import replace_file
from liftcoast.reports.export import require_sheet_path

DEBRIEF_SUFFIXES = (".pdf", ".xlsx")


def export_debrief(path: Path, debrief: Debrief) -> None:
    require_sheet_path(path, DEBRIEF_SUFFIXES)
    # Each writer's library is slow to import, and a debrief in the terminal needs neither.
    if path.suffix.lower() == ".pdf":
        from liftcoast.reports.debrief_pdf import debrief_pdf

        replace_file(path, debrief_pdf(debrief))
    else:
        from liftcoast.reports.debrief_xlsx import debrief_xlsx

        replace_file(path, debrief_xlsx(debrief))
