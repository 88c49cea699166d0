"""From the messages of the chosen topics to the engine's inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from wm_diag_ros.core.inputs import Inputs, Malformed, Predictions
from wm_diag_ros.core.signals import signal
from wm_diag_ros.core.table import join
from wm_diag_ros.messages.adapters.common import NED_SUFFIXES, Context
from wm_diag_ros.messages.columns import Messages
from wm_diag_ros.messages.decoder import Decoder
from wm_diag_ros.messages.definition import Definition
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.records import Decoded, UnusableError
from wm_diag_ros.messages.registry import PREDICTION_ADAPTERS, series_adapter
from wm_diag_ros.pipeline.topics import Use
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Frame


@dataclass
class Reader:
    use: Use
    decoder: Decoder
    context: Context
    optional: bool
    received: int = 0
    unusable: int = 0
    undecodable: int = 0
    why: str = ''
    frame_id: str = ''

    def complaint(self) -> str:
        hint = ''
        if self.use.type.startswith('px4_msgs/') and self.undecodable == self.received:
            hint = ". px4_msgs is of another release than the autopilot's"
        return (
            f'{self.unusable} of {self.received} messages on {self.use.topic} '
            f'cannot be used: {self.why}{hint}'
        )


class Intake:
    def __init__(self, settings: Settings) -> None:
        self.readers: dict[Use, Reader] = {}
        self._settings = settings

    def add(self, use: Use, definitions: Sequence[Definition], *, optional: bool = False) -> None:
        settings = self._settings
        key = 'prediction.frame' if use.role == 'prediction' else signal(use.role).frame_setting
        frame: Frame = attrgetter(key)(settings) if key else 'auto'
        context = Context(use.topic, use.role, settings, frame)
        self.readers[use] = Reader(use, Decoder(definitions), context, optional)

    @property
    def world_frame(self) -> str:
        """The state's frame, unless its axes are converted."""
        state = [one for use, one in self.readers.items() if use.role == 'state']
        name = state[0].frame_id if state and state[0].context.frame != 'ned' else ''
        return name if name and not name.lower().endswith(NED_SUFFIXES) else 'map'

    def complaints(self) -> list[str]:
        return [
            reader.complaint()
            for reader in self.readers.values()
            if reader.unusable and not reader.optional
        ]

    def convert(self, batch: Mapping[str, Messages]) -> Inputs:
        inputs = Inputs(topics={use.role: use.topic for use in self.readers})
        # Corrupt floats overflow on their way to being found out.
        with np.errstate(all='ignore'):
            for use, reader in self.readers.items():
                if messages := batch.get(use.topic):
                    reader.received += len(messages)
                    decoded = (
                        reader.decoder.decode(messages)
                        if isinstance(messages, Raw)
                        else Decoded([messages])
                    )
                    if use.role == 'prediction':
                        _read_predictions(reader, decoded, inputs)
                    else:
                        _read_series(reader, use.role, decoded, inputs)
        return inputs


def _read_series(reader: Reader, stream: str, decoded: Decoded, inputs: Inputs) -> None:
    adapter = series_adapter(stream, reader.use.type, reader.context.settings)
    assert adapter
    reader.unusable += decoded.failures
    reader.undecodable += decoded.failures
    reader.why = decoded.why or reader.why
    parts, orders = [], []
    for records in decoded.groups:
        try:
            parts.append(adapter(records, reader.context))
            orders.append(records.order)
            if not reader.frame_id and records.has('header.frame_id'):
                reader.frame_id = records.texts('header.frame_id')[0][0]
        except UnusableError as error:
            reader.unusable += len(records.order)
            reader.why = str(error)
    if parts:
        series = join(parts)
        inputs.series[stream] = series[np.concatenate(orders).argsort()] if parts[1:] else series


def _read_predictions(reader: Reader, decoded: Decoded, inputs: Inputs) -> None:
    topic, adapter = reader.use.topic, PREDICTION_ADAPTERS[reader.use.type]
    if decoded.failures:
        inputs.malformed.append(Malformed(topic, None, decoded.failures, decoded.why))
    for records in decoded.groups:
        found: Iterable[Predictions | Malformed]
        try:
            found = list(adapter(records, reader.context))
        except UnusableError as error:
            found = [Malformed(topic, None, len(records.order), str(error))]
        for one in found:
            if isinstance(one, Malformed):
                inputs.malformed.append(one)
            else:
                inputs.predictions.append(one)
