"""Builds an IPOPT solver that prints nothing."""

import os
import sys
from pathlib import Path
from typing import Any

import casadi as ca

_DERIVATIVES = {"grad_f": "nlp_grad_f", "jac_g": "nlp_jac_g", "hess_lag": "nlp_hess_l"}

if sys.platform == "win32" and not ca.__file__.isascii():
    # casadi misreads the name of its own folder, as for a user José, and would find no plugin.
    os.environ["PATH"] = f"{Path(ca.__file__).parent};{os.environ['PATH']}"


def ipopt(problem: dict[str, Any], like: Any = None, **options: float | str) -> Any:
    """`like` is another solver of this problem, whose derivatives are slow to work out again."""
    settings = {"print_level": 0, "sb": "yes", "max_iter": 300, **options}
    quiet = {
        "print_time": False,
        "show_eval_warnings": False,
        "calc_lam_p": False,
        "no_nlp_grad": True,
    }
    known = {key: like.get_function(name) for key, name in _DERIVATIVES.items()} if like else {}
    return ca.nlpsol("solver", "ipopt", problem, {**quiet, **known, "ipopt": settings})
