"""Read the exports of chat apps and social networks as tables with a declared schema."""
