"""The screen that lists the saved models."""
