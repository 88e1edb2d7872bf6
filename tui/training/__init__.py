"""The training pane, and the run behind it."""
