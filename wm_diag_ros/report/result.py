"""What every result can do: be printed, be turned into JSON, be saved, and draw itself."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

from wm_diag_ros.diagnosis.result import plain
from wm_diag_ros.report.folder import Writer, as_json, check_folder, write_folder

if TYPE_CHECKING:
    from rich.console import Console

_IN_A_NOTEBOOK = '<pre style="line-height:1.25;overflow-x:auto;white-space:pre">{code}</pre>'


class Result:
    """`data` is what the JSON holds. `recordings` are paths that it must not be saved into."""

    files: ClassVar[tuple[str, ...]]
    """Those that `save` writes, the JSON first."""
    page: ClassVar[str] = ''
    """The command that its page is named after, if it has one."""

    def __init__(self, data: Any, recordings: Sequence[Path] = ()) -> None:
        self._data = data
        self._recordings = recordings

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        found: dict[str, Any] = plain(self._data)
        return found

    def save(
        self, folder: str | os.PathLike[str], *, force: bool = False, page: bool = True
    ) -> None:
        """Writes what `--out` writes.

        Args:
            folder: Where to. It is made if need be.
            force: Replace results of this kind that are there already.
            page: False leaves out the HTML page, which takes 5 MB.

        Raises:
            InputError: If results are there already, or the folder cannot be written.
        """
        folder = Path(folder).expanduser()
        self.check_folder(folder, self._recordings, force=force, page=page)
        drawn = (self.page, self._write_page) if page and self.page else None
        write_folder(folder, self._writers(), force=force, page=drawn)

    @classmethod
    def check_folder(
        cls, folder: Path | None, recordings: Sequence[Path] = (), *, force: bool, page: bool = True
    ) -> None:
        """Refuses now what `save` would refuse later, so that the refusal costs no work."""
        if folder:
            check_folder(folder, cls.files, recordings, force=force, page=cls.page * page)

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        raise NotImplementedError

    def _writers(self) -> dict[str, Writer]:
        return {self.files[0]: lambda stream: stream.write(as_json(self._data))}

    def _write_page(self, stream: TextIO) -> None:
        raise NotImplementedError

    def _picture(self) -> str:
        return ''

    def _printed(self) -> Console:
        from wm_diag_ros.report.terminal import console

        printed = console(file=io.StringIO(), record=True, force_jupyter=False)
        self.show(printed)
        return printed

    def __repr__(self) -> str:
        return '\n'.join(line.rstrip() for line in self._printed().export_text().splitlines())

    def _repr_html_(self) -> str:
        text = self._printed().export_html(inline_styles=True, code_format=_IN_A_NOTEBOOK)
        return text + self._picture()
