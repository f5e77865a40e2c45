"""Build the self-contained pit-wall app for this platform, in dist/liftcoast."""

import ast
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QIcon

from liftcoast.bundle.bundle import EARLIER_BUNDLES, Bundle, shipped_events

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD, APP = ROOT / "build" / "app", ROOT / "dist" / "liftcoast"
LEFT_OUT = (
    "casadi",
    "torch",
    "liftcoast_training",
    "onnx",
    "scipy",
    "matplotlib",
    "pandas",
    "PIL",
    "tkinter",
    "OpenGL",
    "setuptools",
    "pytest",
    "sympy",
)
LICENCE_FILE = re.compile(r".*(LICEN[CS]E|COPYING|NOTICE).*(?<!\.py)(?<!\.pyc)", re.IGNORECASE)


def bundled_distributions(modules: Iterable[str]) -> set[str]:
    """Those that the modules come from, which depends on what else is installed here."""
    owners = metadata.packages_distributions()
    names = {name for module in modules for name in owners.get(module.partition(".")[0], ())}
    return names - {"liftcoast"}


def write_licences(folder: Path, distributions: Iterable[str]) -> None:
    """Each library's own licence files, the texts that Qt's wheels lack, and an index."""
    shutil.copytree(HERE / "licences", folder)
    index = [f"Python {sys.version.split()[0]}: PSF-2.0"]
    for distribution in map(metadata.distribution, distributions):
        about = distribution.metadata.json
        stated = str(about.get("license_expression") or about.get("license") or "see its files")
        index.append(f"{distribution.name} {distribution.version}: {stated.splitlines()[0]}")
        for file in distribution.files or ():
            if LICENCE_FILE.fullmatch(file.name):
                (folder / distribution.name).mkdir(exist_ok=True)
                shutil.copy(
                    str(file.locate()), folder / distribution.name / "-".join(file.parts[1:])
                )
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    pythons = [path for place in places for path in place.glob("LICENSE*.txt")]
    if not pythons:
        sys.exit(
            f"The app must carry Python's licence, which is not in {places[0]} or {places[1]}."
        )
    shutil.copy(pythons[0], folder / "Python.txt")
    (folder / "INDEX.txt").write_text("\n".join(sorted(index, key=str.lower)) + "\n", "utf-8")


def frozen_modules() -> list[str]:
    """The names in PyInstaller's own record of the app's Python modules and extension modules."""
    record = BUILD / "liftcoast"
    pure = ast.literal_eval((record / "PYZ-00.toc").read_text("utf-8"))[-1]
    files = ast.literal_eval((record / "COLLECT-00.toc").read_text("utf-8"))[-1]
    extensions = [Path(name).parts[0] for name, _, kind in files if kind == "EXTENSION"]
    return [*(name for name, *_ in pure), *extensions]


def main() -> None:
    import PyInstaller.__main__  # only a build has it installed

    BUILD.mkdir(parents=True, exist_ok=True)
    _ = QGuiApplication(["build", "-platform", "offscreen"])
    icon = BUILD / ("liftcoast.ico" if sys.platform == "win32" else "liftcoast.png")
    QIcon(str(ROOT / "resources" / "icon.svg")).pixmap(256, 256).save(str(icon))

    # The two data packages are found by an editable install's hook, which PyInstaller cannot follow.
    for package, folder in (("liftcoast_models", "models"), ("liftcoast_resources", "resources")):
        (BUILD / package).mkdir(exist_ok=True)
        shutil.copy(ROOT / folder / "__init__.py", BUILD / package)
    data = {Bundle(name).folder: f"liftcoast_models/{name}" for name in shipped_events()}
    data[EARLIER_BUNDLES] = "liftcoast_models/earlier"
    for path in (ROOT / "resources").rglob("*.*"):
        if path.suffix not in (".py", ".pyc"):
            data[path] = str("liftcoast_resources" / path.parent.relative_to(ROOT / "resources"))
    PyInstaller.__main__.run(
        [
            str(ROOT / "app" / "liftcoast" / "__main__.py"),
            *("--name=liftcoast", "--noconfirm", "--copy-metadata=liftcoast", "--log-level=WARN"),
            *(f"--paths={path}" for path in (ROOT / "app", BUILD)),
            *(f"--distpath={APP.parent}", f"--workpath={BUILD}", f"--specpath={BUILD}"),
            *(f"--add-data={source}:{target}" for source, target in data.items()),
            *(f"--exclude-module={name}" for name in LEFT_OUT),
            *([f"--icon={icon}", "--hide-console=hide-early"] if sys.platform == "win32" else []),
        ]
    )
    shutil.copy(icon, APP)
    for name in ("setup.ps1",) if sys.platform == "win32" else ("setup.sh", "liftcoast.desktop"):
        shutil.copy(HERE / name, APP)
    write_licences(APP / "licences", {"pyinstaller", *bundled_distributions(frozen_modules())})
    print(f"Built {APP}")


if __name__ == "__main__":
    main()
