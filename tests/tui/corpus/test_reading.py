from engine.corpus import CorpusOptions
from tests.factories import make_prose
from tests.tui.app_driver import run_app

SENTENCES = [
    sentence.strip()
    for sentence in make_prose(120).replace("\n", " ").split(".")
    if sentence.strip()
]


def get_visible_dial_ids(driver):
    return [dial.id for dial in driver.main_screen.query("ReadingDials Dial") if dial.display]


def get_report(driver):
    return driver.main_screen.query_one("Summary").loaded.report


async def test_prose_is_offered_only_its_layout(model):
    async with run_app() as driver:
        assert get_visible_dial_ids(driver) == ["layout"]


async def test_a_typed_separator_makes_items_and_is_remembered(model, tmp_path):
    path = tmp_path / "songs.txt"
    path.write_text("\nfin\n".join("\n".join(SENTENCES[n : n + 3]) for n in range(0, 60, 3)))
    async with run_app(path, size=(80, 24)) as driver:
        await driver.adjust_dial("layout")
        while driver.main_screen.corpus.settings.reading.layout != "items":
            await driver.press("right")
        await driver.adjust_dial("separator", "enter", *"fin", "enter")
        assert get_report(driver).items == 20
    async with run_app() as driver:
        assert get_report(driver).items == 20 and "‹        fin " in driver.screen_text
        await driver.adjust_dial("layout", "left")
        assert driver.main_screen.corpus.settings.reading == CorpusOptions(layout="list")


async def test_a_table_is_grouped_voiced_and_joined_and_that_is_remembered(model, tmp_path):
    path = tmp_path / "table.csv"
    rows = (
        f"{('north', 'south')[n // 30]},shelf {n // 5},the {n}th,{line.replace(',', '')} {n}\n"
        for n, line in enumerate(SENTENCES[:60])
    )
    path.write_text("coast,place,note,text\n" + "".join(rows))

    async def set_dial(dial, value):
        await driver.adjust_dial(dial)
        for _ in range(4):
            if getattr(driver.main_screen.corpus.settings.reading, dial) != value:
                await driver.press("right")

    async with run_app(path, size=(80, 24)) as driver:
        assert get_visible_dial_ids(driver) == ["column", "layout", "group_by", "voice_by"]
        await set_dial("group_by", "place")
        await set_dial("voice_by", "coast")
        assert (get_report(driver).items, get_report(driver).voices) == (12, ("north", "south"))
        assert "Train    Report" in driver.screen_text and "Voice by" in driver.screen_text
        await set_dial("group_by", None)
        await driver.adjust_dial("column", "enter")
        options = [option.value for option in driver.app.screen.query_one("SelectionList").options]
        await driver.press("home", *["down"] * options.index("note"), "space", "enter")
        assert get_report(driver).columns == ("text", "note")
        options_before = driver.main_screen.corpus.settings.reading
    async with run_app() as driver:
        assert (
            driver.main_screen.corpus.settings.reading == options_before
            and "text + note" in driver.screen_text
        )
    path.write_text("text\n" + "\n".join(SENTENCES[:60]).replace(",", ""))
    async with run_app() as driver:
        assert (
            driver.main_screen.corpus.settings.reading == CorpusOptions()
            and get_report(driver).items
        )
