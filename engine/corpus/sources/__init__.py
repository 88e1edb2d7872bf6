"""Sources of text: files, archives, pasted text, the speeches and downloaded books."""
