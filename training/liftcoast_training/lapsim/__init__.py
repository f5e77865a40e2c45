"""The racing line, the minimum-time lap and the battery's heat."""
