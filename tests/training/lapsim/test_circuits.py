import io
import json
import os
from zipfile import ZipFile

import numpy as np
import pytest

from liftcoast.errors import InputError
from liftcoast.event.event import Circuit, read_event
from liftcoast_training.cli import main
from liftcoast_training.commands.event import TEMPLATES
from liftcoast_training.lapsim.optimal_lap import LapSolver
from liftcoast_training.lapsim.outline import Outline, read_outline
from liftcoast_training.lapsim.racing_line import clean_outline, racing_line

ANGLES = np.sort(np.random.default_rng(0).uniform(0, 2 * np.pi, 400))
RING_M = 200 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
DEGREES = (RING_M / [111_195 * np.cos(np.radians(52)), 111_195] + [13, 52]).tolist()


def table(header, rows, separator=","):
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)])


FILES = {
    "a.geojson": json.dumps(
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[*DEGREES, DEGREES[0]]]},
        }
    ),
    "a.json": json.dumps(
        {"pts": [{"lon": round(x * 1e7), "lat": round(y * 1e7)} for x, y in DEGREES]}
    ),
    "a.gpx": '<gpx xmlns="urn:gpx"><trk>'
    + "".join(f'<trkpt lat="{y}" lon="{x}"/>' for x, y in DEGREES * 2)
    + "</trk></gpx>",
    "a.kml": "<kml><coordinates>13,52,0</coordinates><coordinates>"
    + " ".join(f"{x},{y},0" for x, y in DEGREES)
    + "</coordinates></kml>",
    "degrees.csv": table("Latitude;Longitude", [p[::-1] for p in DEGREES], ";").replace(".", ","),
    "repeats.csv": table("# x_m,y_m", RING_M.repeat(2, axis=0)),
}

PIT_LANE = np.linspace(DEGREES[0], DEGREES[60], 900).tolist()
KART_TRACK = (np.array([*DEGREES, DEGREES[0]]).repeat(3, axis=0) / 2 + [6.51, 26]).tolist()
PIECES = [DEGREES[:61], PIT_LANE, DEGREES[200:] + DEGREES[:1], DEGREES[200:59:-1]]


def geojson(*lines):
    features = [{"geometry": {"type": "LineString", "coordinates": line}} for line in lines]
    return json.dumps({"features": features})


def gpx(*tracks):
    def segment(line):
        return "<trkseg>" + "".join(f'<trkpt lat="{y}" lon="{x}"/>' for x, y in line) + "</trkseg>"

    return "<gpx>" + "".join(f"<trk>{''.join(map(segment, t))}</trk>" for t in tracks) + "</gpx>"


def kml(form):
    return f"<kml><coordinates>{''.join(form.format(*p) for p in DEGREES)}</coordinates></kml>"


def zipped(name, text):
    with ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


FILES |= {
    "with_pit_lane.geojson": geojson(PIT_LANE, DEGREES),
    "with_kart_track.geojson": geojson(KART_TRACK, DEGREES),
    "pieces.geojson": json.dumps({"type": "MultiLineString", "coordinates": PIECES}),
    "pit_lane_first.geojson": geojson(PIECES[2], PIT_LANE, PIECES[0], PIECES[3], KART_TRACK),
    "tracks.gpx": gpx([KART_TRACK], [PIT_LANE], [DEGREES]),
    "with_gaps.gpx": gpx([DEGREES[:100], DEGREES[112:]]),
    "a.kmz": zipped("doc.kml", FILES["a.kml"]),
    "commas.kml": kml("{},{},0,"),
    "spaces.kml": kml("{} {}\n"),
    "semicolons.kml": kml("{} , {} , 35;"),
    "utf16.csv": table("x\ty", RING_M, "\t").encode("utf-16"),
}


def line_of(outline, **circuit):
    return racing_line(clean_outline(outline, Circuit("", **circuit)), "", "")


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_outer_edge_of_a_ring(write, name):
    line = line_of(read_outline(write(FILES[name], name)))
    assert line.length_m == pytest.approx(2 * np.pi * 204, rel=0.003)
    assert sum(line.curvature_per_m) * line.step_m == pytest.approx(2 * np.pi, abs=0.01)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.kmz", zipped("a.png", ""), "needs a KML file"),
        ("a.kmz", "<kml/>", "not a zip file"),
        ("a.gpx", "<gpx/>", "no line of points"),
        ("a.geojson", geojson(DEGREES[:300], DEGREES[:9]), "is open"),
        ("a.geojson", geojson([*DEGREES, [13, None]]), "without a longitude or a latitude"),
        ("a.csv", "x,y,right_m\n1,2,3", "needs a column for left_m"),
    ],
    ids=range(6),
)
def test_a_map_without_a_circuit_is_refused(write, name, text, said):
    with pytest.raises(InputError, match=said):
        read_outline(write(text, name))


def test_the_user_is_told_what_was_passed_over(write, capsys):
    read_outline(write(table("x,y,half_width", [[*point, 4] for point in RING_M])))
    read_outline(write(FILES["with_pit_lane.geojson"], "a.geojson"))
    err = capsys.readouterr().err
    assert "not read: 'half_width'" in err and "has 2 lines; took its longest lap, 1,257 m" in err


def test_a_new_event_takes_an_outline_on_another_drive(root, tmp_path, monkeypatch):
    def relpath(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    outline, path = root / "docs/examples/outline.csv", tmp_path / "event.toml"
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", relpath)
        assert main(["new", str(path), "--template", "gen3", "--outline", str(outline)]) == 0
    assert read_event(path).circuit.file == outline.resolve().as_posix()


def test_widths_direction_start_and_length_are_honoured(write):
    outline = read_outline(
        write(table("x,y,w_tr_right_m,w_tr_left_m", [[*p, 11, 2] for p in RING_M]))
    )
    assert line_of(outline).length_m == pytest.approx(2 * np.pi * 210, rel=0.003)
    turned = line_of(outline, reverse=True, start_m=100 * np.pi, length_m=1400)
    assert turned.length_m == pytest.approx(1400 + 2 * np.pi * 10, rel=0.003)
    assert (
        max(turned.curvature_per_m) < 0 and np.cos(turned.start_heading_rad) > 0.99
    )  # eastward at the top


@pytest.mark.parametrize(
    ("points", "said"),
    [
        (RING_M[:300], "is open"),
        (RING_M[:3], "3 distinct points"),
        (DEGREES, "name columns in degrees"),
        ([*RING_M, [9e5, 9e5]], "stray point"),
        (RING_M * [2, 0.001], "no infield"),
        (RING_M[np.argsort(ANGLES + np.sin(97 * ANGLES) * np.sin(ANGLES / 2) / 3)], "out of order"),
    ],
    ids=range(6),
)
def test_an_open_or_absurd_outline_is_refused_with_the_reason(write, points, said):
    with pytest.raises(InputError, match=said):
        line_of(read_outline(write(table("x,y", points))))


@pytest.mark.parametrize("name", ["own", "berlin_2018.csv", "marrakesh.json", "monaco.geojson"])
def test_a_metre_of_gps_noise_moves_a_flat_out_lap_by_less_than_a_percent(
    paper, root, request, name
):
    path = (
        root / "docs/examples/outline.csv"
        if name == "own"
        else request.getfixturevalue("reference_data") / "outlines" / name
    )
    clean = read_outline(path)
    noisy = Outline(
        clean.centre_m + np.random.default_rng(1).normal(0, 1, clean.centre_m.shape), clean.widths_m
    )
    clean_s, noisy_s = (
        LapSolver(paper.event, line_of(outline)).solve(9, 1).lap_time_s
        for outline in (clean, noisy)
    )
    assert noisy_s == pytest.approx(clean_s, rel=0.01)


def test_the_shipped_line_is_the_real_outlines(paper, reference_data):
    line = line_of(read_outline(reference_data / "outlines/marrakesh.json"))
    assert line.curvature_per_m == pytest.approx(paper.line.curvature_per_m, abs=1e-4)
    assert line.length_m == pytest.approx(2971, abs=5)


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_new_event_covers_its_own_even_split(root, tmp_path, template):
    path = tmp_path / "event.toml"
    arguments = [
        "new",
        str(path),
        "--template",
        template,
        "--outline",
        str(root / "docs/examples/outline.csv"),
    ]
    assert main(arguments) == 0
    event, text = read_event(path), path.read_text("utf-8")
    low_kwh, high_kwh = event.ranges.epl_kwh
    assert 1.3 * low_kwh < event.rules.energy_kwh / event.rules.laps < high_kwh
    assert "# the allowance" in text and path.with_suffix(".png").stat().st_size > 10_000
    assert main(arguments) == 2 and path.read_text("utf-8") == text
