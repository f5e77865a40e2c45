"""Whether this installation can train, and how to get the `train` extra if it cannot."""

import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text, button, column, fill, row

_MODULES = (
    "liftcoast_training",
    "casadi",
    "matplotlib",
    "onnx",
    "onnxscript",
    "scipy",
    "tomlkit",
    "torch",
    "tqdm",
)
_BOOTSTRAP = "installer/bootstrap.py"
_CHECKOUT = Path(__file__).resolve().parents[3]


def can_train() -> bool:
    return all(find_spec(name) for name in _MODULES)


def _how_to_get_it() -> tuple[str, str, str]:
    """What to do, the commands for it, and what comes after them."""
    if getattr(sys, "frozen", False):
        return (
            "This app is built without it, so an event is made on a computer with Python 3.11 or "
            "newer. In a checkout of liftcoast there, the first command installs the extra and "
            "the second opens this window:",
            f"python {_BOOTSTRAP} train --help\npython {_BOOTSTRAP} run",
            "Make and train the event there. Then copy its bundle folder to this laptop, and open "
            "it with Race → New race → From a bundle folder.",
        )
    if Path(sys.prefix).resolve() == _CHECKOUT / ".venv" and (_CHECKOUT / _BOOTSTRAP).is_file():
        words = [sys.executable, str(_CHECKOUT / _BOOTSTRAP), "train", "--help"]
    else:
        words = [sys.executable, "-m", "pip", "install", "liftcoast[train]"]
    return (
        "To install it, close liftcoast and run this in a terminal"
        + (" (Command Prompt):" if sys.platform == "win32" else ":"),
        subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words),
        "Then start liftcoast again. Racing on a bundle that is trained already needs no extra.",
    )


class MissingExtra(QWidget):
    """Stands in for the views that need training."""

    def __init__(self) -> None:
        super().__init__()
        before, commands, after = _how_to_get_it()
        self.commands = Text(commands, "chosen", digits_font(10), wrap=True)
        self.commands.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.copy = button("Copy", lambda: QApplication.clipboard().setText(commands))
        needs = "Making and training an event needs liftcoast's train extra, which is not here."
        parts = Text(needs, "caution", wrap=True), Text(before, wrap=True), self.commands
        fill(self, column(*parts, row(self.copy, None), Text(after, wrap=True), None), 12)
