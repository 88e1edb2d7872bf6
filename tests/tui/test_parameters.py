"""The engine cites parameters, and each interface names its own flag or field."""

import pytest

from tests.tui.app_driver import run_app
from tui.parameters import insert_field_labels, replace_parameters_with_flags


@pytest.mark.parametrize(
    ("citation", "flag", "field"),
    [
        ("`group_by`", "--group-by", "“Group by”"),
        ("`layout='items'`", "--items", "“Read as whole items”"),
        ("`encoding='utf-8'`", "--encoding utf-8", "“encoding” (under More) utf-8"),
        ("`start_from='it's'`", "--from it's", "--from it's"),
        ("`int`", "`int`", "`int`"),
    ],
)
def test_citation_is_replaced_for_each_interface(citation, flag, field):
    assert replace_parameters_with_flags(f"Give {citation}.") == f"Give {flag}."
    assert insert_field_labels(f"Give {citation}.") == f"Give {field}."


async def test_app_error_names_a_field_instead_of_a_flag(model, tmp_path):
    (path := tmp_path / "numbers.csv").write_text("a,b\n" + "1,2\n3,4\n" * 20)
    async with run_app(path) as driver:
        await driver.run_action("report")
        assert "“Column”" in driver.screen_text
