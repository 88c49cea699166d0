"""`probe`, and its result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TextIO

from wm_diag_ros.api.load import FlightLike, as_flight, as_models, settings_for
from wm_diag_ros.diagnosis.issues import Level
from wm_diag_ros.errors import InputError
from wm_diag_ros.models.process import leaving_no_trace
from wm_diag_ros.models.runner import make_runners
from wm_diag_ros.models.simulators import Simulation
from wm_diag_ros.pipeline import probing
from wm_diag_ros.pipeline.audit import Progress
from wm_diag_ros.probes.suite import Probed
from wm_diag_ros.recordings.flight import Flight
from wm_diag_ros.report.result import Result
from wm_diag_ros.settings.given import Given

if TYPE_CHECKING:
    from rich.console import Console


class ProbeResult(Result):
    """What `probe` finds. It prints as `wm-diag probe` does."""

    files = ('probes.json',)
    page = 'probe'

    def __init__(self, probed: Probed, flight: Flight | None) -> None:
        paths = [flight.path] if flight and flight.path else []
        super().__init__({**probed.report(), 'recording': flight and flight.name}, paths)
        self._probed = probed

    @property
    def level(self) -> Level:
        """The worst of the probes' levels."""
        return self._probed.level

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        from wm_diag_ros.report.probe_text import show_probes

        show_probes(console, self._probed)

    def _write_page(self, stream: TextIO) -> None:
        from wm_diag_ros.report.html.probe_page import write_probes

        write_probes(stream, self._data, self._probed.outcomes)


def probe(
    model: Any,
    flight: FlightLike | None = None,
    settings: Given = None,
    *,
    simulator: Any = None,
    progress: Progress | None = None,
) -> ProbeResult:
    """Asks a model "what if?", with commands that must fail and controls that must not.

    Args:
        model: One model, as for `audit`.
        flight: The probes start from its moments, and its paths tell what would have hit.
        settings: As for `audit`. `probe.only` and `probe.skip` choose among the probes.
        simulator: Flies the made-up starts: 'builtin', 'rotorpy', 'file.py:Name' or an object.
            Without one, they are judged by the model's own paths.
        progress: Called now and then with the work done and its total.

    Returns:
        The result.

    Raises:
        InputError: If the model, the flight or a setting is wrong.
    """
    models, flights = as_models(model), [] if flight is None else [as_flight(flight)]
    if len(models) != 1:
        raise InputError('Probe one model at a time.')
    chosen, recorded = settings_for(flights, settings), next(iter(flights), None)
    with leaving_no_trace(models.values()):
        (runner,) = make_runners(models, chosen)
        world = None if simulator is None else Simulation(simulator, chosen)
        probed = probing.probe(runner.source.model, runner.model, chosen, recorded, world, progress)
    return ProbeResult(probed, recorded)
