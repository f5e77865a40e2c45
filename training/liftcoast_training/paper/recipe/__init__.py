"""The paper's parts: its rewards, and the networks of its appendix B."""
