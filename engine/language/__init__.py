"""Word lists and pronunciations: which strings are words, and their metre and rhyme."""
