"""Corpora, training and generation, usable from Python with no terminal."""
