"""Training runs for the tests of the app and the commands."""

from tests.factories import make_tiny_settings

# The planner derives these from a run's length. With the values of a short run, a long one reuses
# its compiled step.
SHORT_RUN_REGULARIZATION = {"weight_decay": 0.04, "dropout": 0, "weight_dropout": 0}


def make_endless_settings():
    values = SHORT_RUN_REGULARIZATION | {"stop_early": False, "epochs": 1e6}
    return make_tiny_settings(values, steps=10**7)


async def start_endless_run(driver):
    """Train on the selected sources, and return the run once it reports progress."""
    driver.main_screen.corpus.settings = make_endless_settings()
    await driver.press("ctrl+t")
    await driver.wait_for_text("chars/s")
    return driver.main_screen.runner.run
