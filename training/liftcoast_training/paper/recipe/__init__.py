"""The paper's training recipe: its rewards, its settings and the networks of its appendix B."""
