"""The editor view, which suggests a continuation at the cursor."""
