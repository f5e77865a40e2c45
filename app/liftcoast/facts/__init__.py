"""The kinds of fact that a race is made of, and which of them stand."""
