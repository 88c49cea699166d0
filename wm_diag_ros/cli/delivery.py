"""A result that is one JSON file, sent where `output_options` ask for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from rich.console import Console

from wm_diag_ros.cli.options import print_json
from wm_diag_ros.report import folder, terminal

Result = TypeVar('Result')


def deliver(
    result: Result,
    show: Callable[[Console, Result], None],
    name: str,
    out: Path | None,
    *,
    as_json: bool,
    beside: Mapping[str, folder.Writer] | None = None,
) -> None:
    if out:
        files = {name: lambda stream: stream.write(folder.as_json(result)), **(beside or {})}
        folder.write_folder(out, files)
    if as_json:
        print_json(result)
    else:
        show(terminal.console(), result)
