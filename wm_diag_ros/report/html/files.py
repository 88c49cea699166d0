"""Where a page goes, and what it takes to write one."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from wm_diag_ros.errors import InputError

PAGE = 'report.html'
_HEAD_BYTES = 200


def page_name(folder: Path, command: str) -> str:
    """The file name for this command's page.

    Commands may share a folder. The first gets report.html, and each later one its own name.
    """
    if lacking := [name for name in ('jinja2', 'plotly') if not find_spec(name)]:
        raise InputError(
            f'--out writes a page, which needs more packages: pip install {" ".join(lacking)}'
        )
    own = f'{command}.html'
    taken = _written_by(folder / PAGE) not in (None, command)
    return own if taken or _written_by(folder / own) == command else PAGE


def plotly_script() -> str:
    """Read as a file, since importing plotly takes longer than most audits."""
    spec = find_spec('plotly')
    script = Path((spec and spec.origin) or '').parent / 'package_data' / 'plotly.min.js'
    try:
        return script.read_text('utf-8')
    except OSError as error:
        raise InputError(f'Cannot read {script}. Run: pip install --upgrade plotly') from error


def _written_by(page: Path) -> str | None:
    try:
        with page.open('rb') as stream:
            head = stream.read(_HEAD_BYTES).decode('ascii', 'replace')
    except OSError:
        return None
    return head.partition('data-wm-diag="')[2].partition('"')[0] or None
