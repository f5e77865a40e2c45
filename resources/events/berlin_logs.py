"""Turn the public GPS of Berlin 2024 into one car's logger file, for `liftcoast-train fit`.

Run it with `python resources/events/berlin_logs.py DATA CAR OUT.csv`. docs/fit-to-laps.md says what
the folder DATA holds. Only the winner's energy is known lap by lap, so every car is given that.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from liftcoast.arrays import Floats

ALLOWANCE_KWH = 38.5


def car_log(data: Path, car: int) -> pd.DataFrame:
    gps = pd.read_csv(data / "berlin_2024/gps_1hz.csv.gz").query(f"car == {car}")
    crossings = pd.read_csv(data / "berlin_2024/laps.csv").pivot(
        index="lap", columns="car", values="t"
    )
    percent = pd.read_csv(data / "energy/berlin_2024_winner.csv").percent_consumed
    ours = crossings.pop(car).dropna()
    time_s, crossed_s = gps.t.to_numpy(float), ours.to_numpy()
    used_kwh = percent.cumsum().to_numpy()[: len(ours)] * ALLOWANCE_KWH / 100
    log = pd.DataFrame(
        {
            "time_s": time_s,
            "lap": 1 + crossed_s.searchsorted(time_s, side="right"),
            "speed_kmh": gps.speed_kmh,
            "lat": gps.lat,
            "lon": gps.lon,
            "energy_used_kwh": np.interp(time_s, crossed_s, used_kwh),
            "gap_s": _gap_ahead_s(time_s, ours, crossings),
        }
    )
    at_line = pd.DataFrame({"time_s": crossed_s, "lap": ours.index + 1})
    return pd.concat([log, at_line]).sort_values("time_s")


def _gap_ahead_s(time_s: Floats, ours: pd.Series, rivals: pd.DataFrame) -> Floats:
    """Gaps are known at the line, and each is taken to change evenly over a lap."""
    leads_s = np.array(
        [np.interp(time_s, ours, (ours - rivals[car])[ours.index]) for car in rivals]
    )
    return np.asarray(np.where(leads_s > 0, leads_s, 99.0).min(axis=0))


if __name__ == "__main__":
    folder, number, out = sys.argv[1:]
    car_log(Path(folder), int(number)).round(6).to_csv(out, index=False)
