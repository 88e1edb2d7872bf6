"""Verse: a piece is planned from a pattern or a scheme, and then sampled line by line.

A piece is one poem or song. A label is a section heading, such as "[Chorus]". The partners of a
line are the lines that it rhymes with. `known` holds the texts that would copy the corpus.
"""
