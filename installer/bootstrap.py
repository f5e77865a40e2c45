"""Set up a private environment and run a task in it. It needs nothing but Python 3.11 or newer.

run     open the window, or pass further arguments to `liftcoast`
train   pass further arguments to `liftcoast-train`
test    run the tests in two processes, or pytest with the arguments given
lint    run ruff, mypy and import-linter
app     build the self-contained app in dist/
"""

import ctypes
import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "installer" / "constraints.txt"
EXTRAS = {"run": "", "train": "train", "test": "train,dev", "lint": "train,dev", "app": "app"}
HEADLESS_COMMANDS = {"plan", "compare", "live", "replay", "debrief", "practice", "forecast"}
KEYS_THAT_STOP = [number for number in signal.Signals if number.name in ("SIGINT", "SIGBREAK")]

QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def call(*command: str | Path, cwd: Path | None = None) -> None:
    """Ctrl+C reaches the command too, which is left all the time that it needs to stop."""
    with subprocess.Popen(command, cwd=cwd) as program:
        before = {number: signal.signal(number, signal.SIG_IGN) for number in KEYS_THAT_STOP}
        status = program.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    if status:
        sys.exit(status)


def missing_qt_packages() -> list[str]:
    missing = []
    for library, package in QT_LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    has_font = any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]"))
    return missing if has_font else [*missing, "fonts-dejavu-core"]


def provide_qt_libraries() -> None:
    if sys.platform != "linux":
        return
    if not (packages := missing_qt_packages()):
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(
            "Qt needs system libraries. On Debian or Ubuntu, run this and then try again:\n"
            f"sudo apt-get install {' '.join(packages)}"
        )
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    call("apt-get", "update", "-qq")
    call("apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)


def provide_environment(extras: str) -> None:
    """Install once for each set of extras, and again only when the requirements change."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted + extras.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Setting up {ENVIRONMENT}; this happens once.", file=sys.stderr, flush=True)
    is_new, project = not ENVIRONMENT.exists(), f"{ROOT}[{extras}]" if extras else ROOT
    try:
        if not any(SCRIPTS.glob("pip*")):
            call(sys.executable, "-m", "venv", ENVIRONMENT)
        call(SCRIPTS / "python", "-m", "pip", "install", "-q", "-c", CONSTRAINTS, "-e", project)
    except BaseException:
        if is_new:  # or the next try would use this Python again, whichever one it is run with
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)
            advice = f"This is Python {platform.python_version()}, and liftcoast is tested on 3.11."
        else:
            advice = f"To start afresh, or with another Python, delete {ENVIRONMENT}."
        print(f"The setup did not finish. {advice}", file=sys.stderr)
        raise
    stamp.touch()


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  (this file is what an old Python would run)
        sys.exit("liftcoast needs Python 3.11 or newer.")
    if task not in EXTRAS:
        sys.exit(__doc__)
    headless = (
        bool({*HEADLESS_COMMANDS, "-h", "--help"} & {*arguments}) and "--export" not in arguments
    )
    if task in ("test", "app") or (task == "run" and not headless):
        provide_qt_libraries()
    provide_environment(EXTRAS[task])
    python = SCRIPTS / "python"
    if task == "run":
        call(python, "-m", "liftcoast", *arguments)
    elif task == "train":
        call(python, "-m", "liftcoast_training.cli", *arguments)
    elif task == "test":
        call(python, "-m", "pytest", *(arguments or ("-n", "2", "--dist", "worksteal")), cwd=ROOT)
    elif task == "app":
        call(python, ROOT / "installer" / "build_app.py", *arguments)
    else:
        for tool in (
            ("ruff", "check"),
            ("ruff", "format", "--check"),
            ("mypy",),
            ("lint-imports",),
        ):
            call(SCRIPTS / tool[0], *tool[1:], cwd=ROOT)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
