"""What exists only to reproduce the paper: its recipe, its tree search and the study."""
