"""The poem view, in which the user and the model write a poem line by line."""
