"""Detect the layout of a text, and the boundaries of its items. Nothing here removes text."""
