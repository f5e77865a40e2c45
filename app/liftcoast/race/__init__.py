"""The rules, the state and one lap's transition: pure and batched."""
