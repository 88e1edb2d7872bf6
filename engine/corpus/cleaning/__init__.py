"""Normalization, removal of boilerplate and contents, unwrapping and deduplication."""
