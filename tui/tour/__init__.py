"""The guided tour: real runs in the real panes, with a few words on each."""
