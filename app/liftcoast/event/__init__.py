"""An event as data: its rules, its car and its circuit."""
