"""A PDF of A4 pages, each with a header and a numbered foot."""

import sys
from collections.abc import Callable, Sequence

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from liftcoast.analysis.strategy import Progress
from liftcoast.errors import print_warnings
from liftcoast.reports.page import RIGHT, UNITS_A_MM, Box, Page

MARGIN, WIDTH, BOTTOM = 12.0, 186.0, 284.0
_NO_FONT = "? stands for letters that no font on this computer has"

DrawPage = Callable[[Page], None]


def pdf_document(
    title: str, pages: Sequence[DrawPage], progress: Progress = lambda _: None
) -> bytes:
    if QApplication.instance() is None:  # fonts need an application, which needs no display
        QApplication(
            ["liftcoast", *(["-platform", "offscreen"] if sys.platform == "linux" else [])]
        )
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(round(25.4 * UNITS_A_MM))
    writer.setPageLayout(
        QPageLayout(
            QPageSize(QPageSize.PageSizeId.A4), QPageLayout.Orientation.Portrait, QMarginsF()
        )
    )
    writer.setTitle(title)
    with QPainter(writer) as painter:
        page, foot = Page(painter), Box(MARGIN, BOTTOM + 2, WIDTH, 4)
        for number, draw in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            unprintable = len(page.unprintable)
            draw(page)
            if len(page.unprintable) > unprintable:
                page.text(foot, f"Here {_NO_FONT}.", 2.3)
            page.text(foot, f"liftcoast · page {number} of {len(pages)}", 2.3, RIGHT)
            progress(number / len(pages))
    print_warnings(f"in {text!r}, {_NO_FONT}" for text in page.unprintable[:1])
    return bytes(buffer.data().data())


def header(page: Page, title: str, lines: Sequence[tuple[str, str]], size_mm: float = 2.9) -> float:
    """A title over labelled lines. Returns where the page's body may begin."""
    page.text(Box(MARGIN, 10, WIDTH, 9), " ".join(title.split()), 6.5, bold=True)
    page.rule(MARGIN, 20, WIDTH, 0.5)
    y, label_mm = 21.5, 7 * size_mm
    for label, text in lines:
        page.paragraph(Box(MARGIN, y, label_mm, 2 * size_mm), label, size_mm, bold=True)
        box = Box(MARGIN + label_mm, y, WIDTH - label_mm, 40)
        y += 0.4 + page.paragraph(box, text, size_mm, text.startswith("NOT"))
    return y + 2
