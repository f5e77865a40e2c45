"""The races that actors are trained and judged on."""
