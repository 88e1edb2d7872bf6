"""Widgets that several panes share. They hold no model or corpus logic."""
