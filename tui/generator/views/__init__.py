"""The generator's views of a model's output. One is active at a time."""
