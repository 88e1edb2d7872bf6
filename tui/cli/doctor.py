"""`doctor`: the backend, devices and directories in use."""

import click

from tui.cli.options import json_option
from tui.cli.output import print_json, print_table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Show the backend, devices and folders in use."""
    import platform
    from importlib.metadata import version

    from engine import files
    from engine.training import load_backend
    from engine.training.devices import choose_device, find_nvidia_gpu
    from engine.training.planning.machine import has_bfloat16

    backend, device = load_backend(), choose_device("auto")
    diagnostics = {
        "python": platform.python_version(),
        "system": platform.platform(),
        "backend": f"{backend} {version(backend)}",
        "keras": version("keras"),
        "device": device.name,
        "bfloat16": has_bfloat16(),
        "nvidia_card": (gpu := find_nvidia_gpu()) and gpu.name,
        "problem": device.fallback_reason or None,
        "library": files.get_library_directory(),
        "cache": files.get_cache_directory(),
        "state": files.get_state_directory(),
        "settings": files.get_settings_path(),
    }
    if as_json:
        print_json(**diagnostics)
    else:
        print_table(
            (name.replace("_", " "), str(value or "no")) for name, value in diagnostics.items()
        )
