"""The form of a corpus: what is measured for a model, so that its output can keep to it."""

from engine.form.measurement import is_form_retained, measure_form
from engine.form.records import Form, LinePlan, LineRecurrence, Pattern, Verse
