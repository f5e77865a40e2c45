"""The one race model: a lap, and the race's length. It is pure, and works on batches."""
