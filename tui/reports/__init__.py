"""Runs as tables, an SVG chart and an HTML report. Nothing here imports Textual."""
