"""The commands under what Windows does to files, pipes and text."""

import os
import signal
import subprocess
import sys

import pytest

from liftcoast import files
from liftcoast.stopping import on_stop


def test_a_file_that_is_open_for_a_moment_is_replaced(write, held_open, monkeypatch):
    reader = held_open(path := write("old"))
    monkeypatch.setattr(files.time, "sleep", lambda _: reader.close())
    files.replace_file(path, b"new")
    assert path.read_bytes() == b"new"


def test_a_sheet_that_is_open_elsewhere_stays_and_the_message_says_why(command, write, held_open):
    held_open(sheet := write("old", "sheet.csv"))
    assert "another program has it open" in command.refusal("plan", "--export", sheet)
    assert sheet.read_bytes() == b"old" and list(sheet.parent.iterdir()) == [sheet]


def test_a_pipe_gets_every_letter_whatever_the_code_page(write):
    path = write('{"scenarios": [{"name": "ฝนตก"}]}', "ไทย.json")
    script = "import sys; from liftcoast.cli import main; main(sys.argv[1:]); main(['ไทย'])"
    ended = subprocess.run(
        [sys.executable, "-c", script, "compare", "--scenarios", path],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "ฝนตก" in ended.stdout.decode() and "ไทย" in ended.stderr.decode()


def test_a_reader_that_has_seen_enough_is_no_fault():
    command = [sys.executable, "-m", "liftcoast", "plan"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        program.stdout.close()
        assert (program.stderr.read(), program.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "name", [n for n in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, n)]
)
def test_every_request_to_stop_is_heard(name):
    number, heard = getattr(signal, name), []
    before = signal.getsignal(number)
    with on_stop(lambda number, _: heard.append(number)):
        signal.raise_signal(number)
    assert heard == [number] and signal.getsignal(number) == before
