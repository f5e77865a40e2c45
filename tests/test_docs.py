"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from liftcoast import api, cli
from liftcoast.bundle.bundle import Bundle
from liftcoast.event import event, rules
from liftcoast.facts.kinds import COLUMNS, TOLD_KINDS
from liftcoast.facts.settings import Settings
from liftcoast_training import cli as training_cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EARLIER_MANUALS = sorted(ROOT.glob("tests/released/*/manual.md"))


def examples(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S)


def examples_to_run(page):
    """Of an earlier release's manual, those that today's does not have word for word."""
    if page in PAGES:
        return examples(page)
    current = {example for today in PAGES for example in examples(today)}
    dropped = [example for example in examples(page) if example not in current]
    builds_on_others = any("my-race" in code or "from-table" in code for _, code in dropped)
    return examples(page) if builds_on_others else dropped


@pytest.mark.parametrize(
    "page",
    [page for page in (*PAGES, *EARLIER_MANUALS) if examples_to_run(page)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, qapp):
    """Training runs with --quick. Blocks marked `text` take minutes, or set up a machine."""
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    for language, code in examples_to_run(page):
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "liftcoast":
                assert cli.main(arguments) == 0, line
            else:
                quick = ["--quick"] * (arguments[0] in ("laps", "surrogates", "actor", "all"))
                assert program == "liftcoast-train" and training_cli.main(arguments + quick) == 0, (
                    line
                )
    if page.name == "new-event.md":  # which is the whole chain, from an outline to a call
        bundle = Bundle(tmp_path / "my-race")
        assert (
            bundle.manifest.regret.mid_race_median_s < 1
            and bundle.manifest.accuracy.lap_time_s < 0.2
        )
        assert not Bundle(tmp_path / "from-table").manifest.thermal


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_key_of_every_format_is_in_the_manual():
    text = (ROOT / "docs/formats.md").read_text("utf-8")
    tables = [
        Settings,
        event.Event,
        event.Circuit,
        event.Car,
        event.Battery,
        rules.Rules,
        rules.Attack,
    ]
    tables += [rules.Clock, rules.Neutralisation, rules.PitBoost, rules.StandingStart]
    keys = [*COLUMNS, *(key for table in tables for key in table.__struct_fields__)]
    assert [key for key in keys if not re.search(rf"[`.\[]{key}[`\]]", text)] == []


def test_every_kind_of_fact_and_every_key_of_a_call_is_in_the_manual():
    facts, keys = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("race-log.md", "formats.md")
    )
    assert [kind for kind in TOLD_KINDS if f"`{kind}`" not in facts] == []
    call = api.Race("monaco-gen4").call()
    assert [key for key in (*call, *call["options"][0]) if f"`{key}`" not in keys] == []


def test_the_pictures_are_made_by_their_command(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs/make_pictures.py", tmp_path], check=True)
    assert {path.name for path in tmp_path.glob("*.png")} == {
        path.name for path in (ROOT / "docs/pictures").iterdir()
    }
