"""A race as the engineer lives it: the log, what is learned from it, and the call."""
