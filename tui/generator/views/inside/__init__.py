"""The Inside view, which shows the activations of single LSTM cells."""
