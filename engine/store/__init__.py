"""The model file, and the user's library of models."""

from engine.store.corpus_cache import (
    CachedCorpus,
    delete_cached_corpus,
    delete_unused_corpora,
    list_cached_corpora,
    load_cached_corpus,
)
from engine.store.curve import LearningCurve, get_learning_curve
from engine.store.library import (
    STARTER_NAME,
    STARTER_PATH,
    LibraryEntry,
    delete_model,
    find_exclusive_corpus,
    find_interrupted_run,
    find_model,
    get_model_reference,
    import_model,
    list_models,
    list_starters,
    rename_model,
)
from engine.store.model_file import load_model, read_card, save_model
from engine.store.records import (
    Baseline,
    Checkpoint,
    EvaluationPoint,
    History,
    Model,
    ModelCard,
    Sample,
    SampleSet,
    Status,
)
