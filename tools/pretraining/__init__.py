"""The recipe for the starter models. docs/starters.md has its commands and sources."""
