from engine.training import load_backend

# The tests here import Keras themselves, and it must be set up before they do.
load_backend()
