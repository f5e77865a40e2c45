"""The study's plots, after the paper's figures."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from liftcoast_training.paper.study.findings import Findings, label
from liftcoast_training.paper.study.programme import AMBIENTS_C, OPTIMUM
from liftcoast_training.rl.recipe import REWARDS

_LEAST_S = 1e-3
_ACTIONS = {"epl_kwh": "EPL (kWh)", "q_mode": "Q mode", "power_mode": "power mode"}
_DASHES = ("-", "--", "-.", ":")


def _style(number: int) -> dict[str, str]:
    return {"color": f"C{number}", "linestyle": _DASHES[number % len(_DASHES)]}


def _curves(
    axes: Axes, found: Findings, methods: Sequence[str], named: Callable[[str], str]
) -> None:
    for number, method in enumerate(methods):
        for seed, result in enumerate(found.of(method)):
            minutes = [row.processor_s / 60 for row in result.history]
            losses_s = [max(row.losses.grid_mean_s, _LEAST_S) for row in result.history]
            name = None if seed else named(method)
            axes.semilogy(minutes, losses_s, linewidth=0.9, label=name, **_style(number))
    axes.set(xlabel="processor time (min)", ylabel="mean loss from the grid (s)")
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend()


def learning(found: Findings, figure: Figure) -> None:
    """Figure 7."""
    figure.set_size_inches(10, 3.8)
    panels = [[*REWARDS, "ours"], *filter(None, [found.in_part("long")])]
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, methods in zip(row, panels, strict=True):
        _curves(axes, found, methods, label)


def scaling(found: Findings, figure: Figure) -> None:
    """Appendix F."""
    figure.set_size_inches(11, 3.5)
    panels = figure.subplots(1, 3, sharey=True)
    for axes, setting in zip(panels, ("workers", "replay", "batch"), strict=True):
        methods = [m for m in found.in_part("scaling") if m.startswith(("base", setting))]
        _curves(axes, found, methods, str)


def critics(found: Findings, figure: Figure) -> None:
    """Figures 8 and 9, for the first seed."""
    figure.set_size_inches(11, 5.6)
    for row, method in zip(figure.subplots(2, 3, sharex=True, sharey=True), REWARDS, strict=True):
        if not (seen := next((result.critic_map for result in found.of(method)), None)):
            continue
        actual, predicted = np.array(seen.actual), np.array(seen.predicted)
        limits = {
            "vmin": min(actual.min(), predicted.min()),
            "vmax": max(actual.max(), predicted.max()),
        }
        errors = 100 * (predicted - actual) / actual.max()
        panels = {
            "reward": (actual, limits),
            "critic": (predicted, limits),
            "error (% of the best reward)": (errors, {"cmap": "RdBu", "norm": CenteredNorm()}),
        }
        for axes, (title, (values, colours)) in zip(row, panels.items(), strict=True):
            figure.colorbar(axes.pcolormesh(seen.epl_kwh, seen.q_mode, values, **colours))
            axes.set(title=f"{label(method)}: {title}", xlabel="EPL (kWh)", ylabel="Q mode")
            axes.label_outer()


def actions(found: Findings, figure: Figure) -> None:
    """Figures 10 to 12, for the middle seeds."""
    figure.set_size_inches(12, 7)
    searches = [
        method for method in found.methods if method.startswith("mdis") and method.endswith("s")
    ]
    methods = [m for m in (OPTIMUM, "ours", "smooth-long", *REWARDS) if m in found.methods]
    panels = figure.subplots(3, 3, sharex=True, sharey="row", height_ratios=(3, 3, 1.2))
    for column, ambient_c in zip(panels.T, AMBIENTS_C, strict=True):
        column[0].set_title(f"{ambient_c:g} °C")
        for axes, (name, title) in zip(column, _ACTIONS.items(), strict=True):
            for method in methods + searches[-1:]:
                if race := found.typical(method, ambient_c):
                    values, style = getattr(race, name), _style(found.methods.index(method))
                    laps, wide = range(1, len(values) + 1), 3 if method == OPTIMUM else 1.2
                    axes.plot(laps, values, label=label(method), linewidth=wide, **style)
            axes.set(xlabel="lap", ylabel=title)
            axes.label_outer()
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)


def sweep(found: Findings, figure: Figure) -> None:
    """Appendix E: every method's race, and how the optimum and SMOOTH drive theirs."""
    figure.set_size_inches(12, 9)
    top, *rows = figure.subfigures(3, 1, squeeze=False, height_ratios=(1.4, 1, 1)).ravel()
    times, losses = top.subplots(1, 2)
    for number, method in enumerate(found.methods):
        races = found.sweep(method)
        ambients_c, style = [race.ambient_c for race in races], _style(number) | {"marker": "."}
        times.plot(ambients_c, [race.race_time_s for race in races], label=label(method), **style)
        if method != OPTIMUM:
            losses.semilogy(
                ambients_c, [max(found.loss_s(race), _LEAST_S) for race in races], **style
            )
    times.set(xlabel="ambient (°C)", ylabel="race time (s)")
    losses.set(xlabel="ambient (°C)", ylabel=f"loss (s), drawn at no less than {_LEAST_S}")
    times.legend(fontsize="small", ncols=2)
    smooth = [method for method in ("smooth", "smooth-long") if method in found.methods]
    for row, method in zip(rows, (OPTIMUM, *smooth), strict=False):
        races = found.sweep(method)
        laps, ambients_c = range(1, len(races[0].epl_kwh) + 1), [race.ambient_c for race in races]
        for axes, (name, title) in zip(row.subplots(1, 3), _ACTIONS.items(), strict=True):
            row.colorbar(axes.pcolormesh(laps, ambients_c, [getattr(race, name) for race in races]))
            axes.set(title=f"{label(method)}: {title}", xlabel="lap", ylabel="ambient (°C)")


PLOTS = (learning, critics, actions, sweep, scaling)
