"""Interpretability: LSTM cell activations, and the cells that correlate with a text property."""

from engine.inspection.probes import Probe, ProbeResult, build_probe, collect_passages
from engine.inspection.properties import BRACKETS, PROPERTIES, TextProperty, create_pattern_property
from engine.inspection.traces import Trace, trace_tokens

__all__ = [
    "BRACKETS",
    "PROPERTIES",
    "Probe",
    "ProbeResult",
    "TextProperty",
    "Trace",
    "build_probe",
    "collect_passages",
    "create_pattern_property",
    "trace_tokens",
]
