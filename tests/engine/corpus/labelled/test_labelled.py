"""The acceptance test of the pipeline. A misread file adds a case here, and may change a weight."""

import re

import pytest

from engine.corpus import CorpusOptions, read_corpus
from engine.errors import UserError
from tests.engine.corpus.labelled import documents, exports, mail, texts

CASES = texts.CASES | mail.CASES | exports.CASES | documents.CASES


@pytest.fixture
def read_case(write_file, tmp_path):
    def read_case(case):
        paths = [write_file(f"source/{name}", content) for name, content in case.files.items()]
        source = str(tmp_path / "source") if paths[1:] else paths[0]
        return read_corpus([source], CorpusOptions(**case.options))

    return read_case


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.error])
def test_input_matches_its_labels(read_case, name):
    case = CASES[name]
    result = read_case(case)
    report = result.report
    assert case.layout in (None, report.layout)
    assert case.count in (None, report.items or report.turns)
    assert case.advice in " ".join(report.advice)
    assert re.search(".*".join(map(re.escape, case.retained)), result.text, re.DOTALL), result.text
    assert [text for text in (*case.removed, *case.absent) if text in result.text] == []
    listed = "\n".join([*(removal.text for removal in result.removals), *report.skipped])
    assert [text for text in case.removed if text not in listed] == []
    assert [text for text in case.absent if text in listed] == []


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.error])
def test_input_is_refused_by_name(read_case, name):
    with pytest.raises(UserError, match=CASES[name].error):
        read_case(CASES[name])
