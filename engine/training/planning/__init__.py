"""Choosing the hyperparameters of a run from its corpus, its budget and the machine."""
