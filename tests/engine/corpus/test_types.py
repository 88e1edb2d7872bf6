import pytest

from engine.corpus import CorpusOptions, Layout


@pytest.mark.parametrize(
    ("options", "overrides", "expected"),
    [
        ({"layout": "prose", "raw": True}, {"separator": "%"}, {"separator": "%", "raw": True}),
        ({"layout": "list"}, {"group_by": "song"}, {"group_by": "song"}),
        ({"separator": "%", "group_by": "song"}, {"layout": Layout.LIST}, {"layout": "list"}),
        ({"separator": "%"}, {"layout": Layout.ITEMS}, {"separator": "%", "layout": "items"}),
        ({"layout": "prose"}, {"separator": None}, {"layout": "prose"}),
    ],
)
def test_merge_clears_only_the_options_that_conflict(options, overrides, expected):
    assert CorpusOptions(**options).merge(**overrides) == CorpusOptions(**expected)
