"""A template and its values, as one file."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wm_diag_ros.diagnosis.result import DIAGNOSTICS, title
from wm_diag_ros.report.html import words
from wm_diag_ros.report.html.files import plotly_script
from wm_diag_ros.report.terminal import metres
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import to_keys
from wm_diag_ros.version import VERSION


def write_page(stream: TextIO, command: str, **values: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name('templates')),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies['json.dumps_kwargs'] = {'separators': (',', ':'), 'allow_nan': False}
    environment.filters.update(
        metres=metres,
        number=number,
        count='{:,}'.format,
        code=title,
        glossed=words.glossed,
        spaced=lambda name: name.replace('_', ' '),
        setting=lambda value: json.dumps(value, ensure_ascii=False, default=str),
    )
    environment.tests['known'] = lambda value: value is not None and math.isfinite(value)
    environment.globals.update(
        words=words, version=VERSION, DIAGNOSTICS=DIAGNOSTICS, DEFAULTS=to_keys(Settings())
    )
    template = environment.get_template(f'{command}.html')
    stream.write(template.render(command=command, plotly=plotly_script(), **values))


def number(value: float | None, spec: str = '.3g') -> str:
    if value is None or math.isnan(value):
        return '-'
    text = format(value, spec)
    return text if text.strip('+-0.%') else text.lstrip('+-')  # no "-0.00"
