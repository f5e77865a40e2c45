"""Check this checkout with a Windows Python under Wine, on Linux.

Name any of the steps, or none for all of them. Further arguments go to pytest, such as `-n 2`.

test    the tests
train   a quick training, from an outline to a plan
app     the frozen app: it is built, plans, opens its window and follows a feed on this computer
"""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("LIFTCOAST_WINE") or Path.home() / ".cache/liftcoast-wine").resolve()
PYTHON = FOLDER / "python"
CHECKOUT = FOLDER / "São Paulo"  # with a space and an accent, as many a user's folder has
TIMED_OUT = 124
RUNTIME = "ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,concrt140,vcomp140"
"""Microsoft's own libraries, which come with Python. With Wine's, numpy fails and torch crashes."""
LAST_FOR_WINE_8 = "PySide6-Essentials==6.8.3\ncryptography==42.0.5\n"  # later ones do not load


def windows_path(path: str | Path) -> str:
    return str(PureWindowsPath("Z:", Path(path).resolve()))


def wine(*command: str | Path, with_python: bool = True, limit_s: int = 0) -> Iterator[str]:
    """The lines that a Windows program prints. With a limit, it must run until it is stopped."""
    environment = {
        name: text for name, text in os.environ.items() if not name.startswith("PYTHON")
    } | {
        "WINEPREFIX": str(FOLDER / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": f"mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;{RUNTIME}=n,b",
        "WINEPATH": ";".join(map(windows_path, [PYTHON, PYTHON / "Library/bin"] * with_python)),
        "WINEQT_QPA_PLATFORM": "offscreen",
        "WINEQT_QPA_FONTDIR": windows_path(FOLDER / "fonts"),
        "LIFTCOAST_HOME": windows_path(CHECKOUT / "home"),
        "KMP_AFFINITY": "disabled",
        "WINE_D3D_CONFIG": "renderer=no3d",  # or onnxruntime complains that there is no screen
        "PIP_CONSTRAINT": windows_path(FOLDER / "constraints.txt"),
        "PIP_COMPILE": "no",
    }
    if data := environment.get("LIFTCOAST_REFERENCE_DATA"):
        environment["LIFTCOAST_REFERENCE_DATA"] = windows_path(data)
    with subprocess.Popen(
        ["timeout", "--foreground", str(limit_s), "wine", *command],
        cwd=CHECKOUT,
        env=environment,
        stdin=subprocess.PIPE,  # Python under Wine does not start with a file as a standard stream
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as program:
        try:
            yield from program.stdout or ()
        except BaseException:
            program.terminate()
            raise
    expected = TIMED_OUT if limit_s else 0
    require(program.returncode == expected, f"{command[0]} ended with {program.returncode}")


def require(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"under_wine: {fault}")


def show(lines: Iterator[str]) -> str:
    shown = ""
    for line in lines:
        print(line, end="", flush=True)
        shown += line
    return shown


def bootstrap(*arguments: str) -> str:
    return show(wine(PYTHON / "python.exe", "installer/bootstrap.py", *arguments))


def set_up() -> None:
    """Everything runs in a copy, because the bootstrap's environment there is for Windows."""
    for old in set(CHECKOUT.glob("*")) - {CHECKOUT / ".venv"}:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, CHECKOUT / name)
    (FOLDER / "constraints.txt").write_text(LAST_FOR_WINE_8)
    (FOLDER / "fonts").mkdir(exist_ok=True)  # offscreen, Qt takes the first family that it finds
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        font = next(Path("/usr/share/fonts").rglob(name), None)
        shutil.copy(font or sys.exit(f"under_wine: {name} is not installed"), FOLDER / "fonts")
    if not (PYTHON / "python.exe").exists():
        wanted = ("--platform=win-64", "--channel=conda-forge", "python=3.11")
        subprocess.check_call(["micromamba", "create", "-qy", "-p", PYTHON, *wanted])
    if not (FOLDER / "prefix").exists():
        show(wine("winecfg", "-v", "win10"))


def train() -> None:
    outline = "--outline=docs/examples/outline.csv"
    bootstrap("train", "new", "Zürich.toml", "--template=gen2", outline)
    bootstrap("train", "all", "Zürich.toml", "--out=Zürich", "--quick")
    require("Feasible" in bootstrap("run", "plan", "--event=Zürich"), "the bundle gave no plan")


def app() -> None:
    bootstrap("app")
    folder = CHECKOUT / "dist" / "liftcoast"
    shutil.copy(PYTHON / "ucrtbase.dll", folder)  # Windows has it, so the app does not
    program = folder / "liftcoast.exe"
    plan = show(wine(program, "plan", "--export=sheet.pdf", with_python=False))
    require("Feasible" in plan and (CHECKOUT / "sheet.pdf").exists(), "the app gave no plan")

    show(wine(program, "--demo", "--speed=20", with_python=False, limit_s=40))
    left = {path.suffix for path in (CHECKOUT / "home").rglob("*")}
    require(".sqlite" in left and ".log" not in left, f"the window failed; see {CHECKOUT}/home")

    with socket.create_server(("127.0.0.1", 0)) as server:
        feed = f"--feed=rmonitor://127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(target=send_three_laps, args=[server], daemon=True).start()
        lines = wine(program, "live", "--car=7", feed, "--json", with_python=False, limit_s=120)
        for shown in (json.loads(line) for line in lines if line.startswith("{")):
            if [(car["car"], car["laps"]) for car in shown["field"]] == [("94", 3), ("7", 3)]:
                require(shown["calls"]["7"]["lap"] == 3, "the app's call did not follow the feed")
                print("The app followed the feed, and calls", shown["calls"]["7"]["call"])
                return
    require(False, "the app did not follow the feed")


def send_three_laps(server: socket.socket) -> None:
    """As an RMonitor server does."""
    with server.accept()[0] as client, suppress(ConnectionError):
        for lap, (place, car) in itertools.product((1, 2, 3), ((1, 94), (2, 7))):
            clock = time.strftime("%M:%S", time.gmtime(80 * lap + place))
            beat = f'$F,9999,"00:00:00","12:{clock}","00:{clock}","Green "'
            client.sendall(f'{beat}\r\n$G,{place},"{car}",{lap},"00:{clock}.000"\r\n'.encode())
        client.recv(1)  # until the app has gone


def main(*arguments: str) -> None:
    steps: dict[str, Callable[[], object]] = {
        "test": lambda: bootstrap("test", "-v", "-rfEs", *arguments[len(named) :]),
        "train": train,
        "app": app,
    }
    named = list(itertools.takewhile(steps.__contains__, arguments))
    if {"-h", "--help"} & {*arguments}:
        sys.exit(__doc__)
    for tool in ("git", "wine", "micromamba"):
        require(shutil.which(tool), f"{tool} is not installed")
    set_up()
    for name in named or steps:
        began_s = time.monotonic()
        steps[name]()
        print(f"under_wine: {name} passed in {time.monotonic() - began_s:.0f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
