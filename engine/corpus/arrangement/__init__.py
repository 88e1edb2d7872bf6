"""Choose the one layout of a corpus, and serialize every document in it."""
