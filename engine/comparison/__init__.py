"""Controlled comparisons: deriving a run's settings from another's, and ranking runs."""

from engine.comparison.comparison import Comparison, compare
from engine.comparison.derived_settings import settings_like
from engine.comparison.saved_run import RunLength, SavedRun, load_runs
