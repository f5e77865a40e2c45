"""The file that unexpected errors are written to, so that a user can send it on."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

_MOST_BYTES, _OLDER_FILES = 1_000_000, 3


def data_folder() -> Path:
    """Where race logs, preferences and the fault log are kept."""
    return Path(os.environ.get("LIFTCOAST_HOME") or platformdirs.user_data_dir("liftcoast", False))


def fault_log_path() -> Path:
    return data_folder() / "faults.log"


def report_fault(error: BaseException) -> str:
    """Write an unexpected error to the fault log, and return a line for the user."""
    start_fault_log()
    logging.getLogger("liftcoast").error("unexpected error", exc_info=error)
    return f"Internal error: {error!r}. The details are in {fault_log_path()}."


class _FaultLog(logging.Handler):
    """Opens the rotating file only for a fault, so that a good run leaves nothing behind."""

    def emit(self, record: logging.LogRecord) -> None:
        from logging.handlers import RotatingFileHandler  # slow to import, and seldom needed

        with suppress(OSError):  # a full disk must not turn one fault into two
            data_folder().mkdir(parents=True, exist_ok=True)
            file = RotatingFileHandler(fault_log_path(), "a", _MOST_BYTES, _OLDER_FILES, "utf-8")
            file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
            file.handle(record)
            file.close()


_HANDLER = _FaultLog(logging.WARNING)


def start_fault_log() -> None:
    """Send warnings to the fault log too. Calling it again does nothing."""
    logging.getLogger("liftcoast").addHandler(_HANDLER)


def catch_stray_faults(tell_user: Callable[[str], object]) -> None:
    """Log what no code caught, on any thread, and let the program go on."""
    sys.excepthook = lambda _kind, error, _trace: tell_user(report_fault(error))
    threading.excepthook = lambda hook: tell_user(report_fault(hook.exc_value or Exception()))
