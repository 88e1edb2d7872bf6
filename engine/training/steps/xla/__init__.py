"""The step for TensorFlow on a CPU, tuned by hand for XLA."""
