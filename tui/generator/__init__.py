"""The generator pane and its views."""
