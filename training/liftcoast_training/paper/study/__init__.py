"""`liftcoast-train study`: the paper's experiments, with its methods and ours on one race."""
