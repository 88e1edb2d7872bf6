"""The generator's controls: the prompt, sampling settings, and next-token probabilities."""
