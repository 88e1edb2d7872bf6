"""The corpus pane: what to learn from, and how."""
