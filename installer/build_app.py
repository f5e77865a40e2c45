"""Build the self-contained pit-wall app for this platform, in dist/liftcoast."""

import shutil
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import PyInstaller.__main__
from packaging.requirements import Requirement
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
COMMON_LICENCES = Path("/usr/share/common-licenses")


def bundled_distributions(name: str = "liftcoast") -> Iterator[metadata.Distribution]:
    for requirement in map(Requirement, metadata.requires(name) or ()):
        wanted = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if wanted and requirement.name not in LEFT_OUT:
            yield metadata.distribution(requirement.name)
            yield from bundled_distributions(requirement.name)


def write_licences(folder: Path) -> None:
    """Each library's own licence files, and an index of them."""
    folder.mkdir()
    shutil.copy(HERE / "NOTICE.txt", folder)
    index = [f"Python {sys.version.split()[0]}: PSF-2.0"]
    for distribution in {d.name: d for d in bundled_distributions()}.values():
        about = distribution.metadata.json
        stated = str(about.get("license_expression") or about.get("license") or "see its files")
        index.append(f"{distribution.name} {distribution.version}: {stated.splitlines()[0]}")
        for file in distribution.files or ():
            if any(
                word in file.name.upper() for word in ("LICEN", "COPYING", "NOTICE")
            ) and file.suffix not in (".py", ".pyc"):
                (folder / distribution.name).mkdir(exist_ok=True)
                shutil.copy(
                    str(file.locate()), folder / distribution.name / "-".join(file.parts[1:])
                )
    python_licences = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    for path in (
        *(place / "LICENSE.txt" for place in python_licences),
        COMMON_LICENCES / "LGPL-3",
        COMMON_LICENCES / "GPL-3",
    ):
        if path.exists():
            shutil.copy(path, folder / path.name.replace("LICENSE", "Python"))
    (folder / "INDEX.txt").write_text("\n".join(sorted(index, key=str.lower)) + "\n", "utf-8")


def main() -> None:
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
    for name in ("forecast.json", "icon.svg"):
        data[ROOT / "resources" / name] = "liftcoast_resources"
    for name in ("alkamel.toml", "demo.jsonl"):
        data[ROOT / "resources" / "feeds" / name] = "liftcoast_resources/feeds"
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
    write_licences(APP / "licences")
    print(f"Built {APP}")


if __name__ == "__main__":
    main()
