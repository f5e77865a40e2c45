"""The New event tab: from an outline or a logged lap to a trained bundle, a step at a time."""
