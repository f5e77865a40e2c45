"""The parts of `liftcoast-train benchmark`. Each has a `measure` that yields lines of figures."""
