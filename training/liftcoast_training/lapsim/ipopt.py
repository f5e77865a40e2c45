"""Builds an IPOPT solver that prints nothing."""

from typing import Any

import casadi as ca


def ipopt(problem: dict[str, Any], **options: float | str) -> Any:
    settings = {"print_level": 0, "sb": "yes", "max_iter": 300, **options}
    quiet = {"print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
    return ca.nlpsol("solver", "ipopt", problem, {**quiet, "ipopt": settings})
