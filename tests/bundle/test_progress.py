import pytest

from liftcoast.bundle.progress import (
    TrainingProgress,
    clear_progress,
    read_progress,
    write_progress,
)


def test_progress_is_read_as_it_was_last_written(tmp_path):
    (tmp_path / "race.work").mkdir()
    for progress in (TrainingProgress("laps", 0.5, False), TrainingProgress("done", 1, True)):
        write_progress(tmp_path / "race", progress)
        assert read_progress(tmp_path / "race") == progress
    clear_progress(tmp_path / "race")
    assert read_progress(tmp_path / "race") is None


def test_progress_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "race.work/progress.json").mkdir(parents=True)
    write_progress(tmp_path / "race", TrainingProgress("laps", 0.5, False))
    assert read_progress(tmp_path / "race") is None


@pytest.mark.parametrize("text", ['{"stage": "la', '{"format": 99}', '{"stage": "tea"}'])
def test_a_damaged_or_newer_file_is_no_progress(tmp_path, text):
    (tmp_path / "race.work").mkdir()
    (tmp_path / "race.work/progress.json").write_text(text)
    assert read_progress(tmp_path / "race") is None
