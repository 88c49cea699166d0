"""A template and its values, as one file."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wm_diag_ros.diagnosis.wording import explain
from wm_diag_ros.engine.metrics import METRICS
from wm_diag_ros.report import view
from wm_diag_ros.report.html import words
from wm_diag_ros.report.html.files import plotly_script
from wm_diag_ros.report.html.summary_charts import regime_charts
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
        figure=view.figure,
        number=view.number,
        count='{:,}'.format,
        spaced=lambda name: name.replace('_', ' '),
        setting=lambda value: json.dumps(value, ensure_ascii=False, default=str),
    )
    environment.tests['known'] = lambda value: value is not None and math.isfinite(value)
    environment.globals.update(
        words=words,
        view=view,
        explain=explain,
        regime_charts=regime_charts,
        version=VERSION,
        METRICS=METRICS,
        DEFAULTS=to_keys(Settings()),
    )
    template = environment.get_template(f'{command}.html')
    stream.write(template.render(command=command, plotly=plotly_script(), **values))
