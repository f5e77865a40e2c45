"""Independent answers that the planner and the actor are measured against."""
