"""From the messages of the chosen topics to the engine's inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np

from wm_diag_ros.core.arrays import NEVER
from wm_diag_ros.core.clock import WAIT
from wm_diag_ros.core.inputs import Inputs, Malformed, Predictions, Series
from wm_diag_ros.core.signals import signal
from wm_diag_ros.core.table import join
from wm_diag_ros.messages.adapters.common import NED_SUFFIXES, Context
from wm_diag_ros.messages.adapters.tf import TF, transforms
from wm_diag_ros.messages.columns import Messages
from wm_diag_ros.messages.decoder import Decoder, equal_rows
from wm_diag_ros.messages.definition import Definition
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.records import Decoded, Records, UnusableError
from wm_diag_ros.messages.registry import PREDICTION_ADAPTERS, series_adapter
from wm_diag_ros.pipeline.placer import PLACED, Part, Placer
from wm_diag_ros.pipeline.topics import Use
from wm_diag_ros.pipeline.tree import FrameId
from wm_diag_ros.recordings.recording import Episode, Recording
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.schema import Frame


class Reader:
    """One topic in one role, and the count of its messages that were of no use."""

    def __init__(self, use: Use, decoder: Decoder, settings: Settings, optional: bool) -> None:
        key = 'prediction.frame' if use.role == 'prediction' else signal(use.role).frame_setting
        frame: Frame = attrgetter(key)(settings) if key else 'auto'
        self.use = use
        self.decoder = decoder
        self.context = Context(use.topic, use.role, settings, frame, self.refuse)
        self.optional = optional
        self.received = self.unusable = self.undecodable = 0
        self.why = ''
        self.heard_at = -NEVER
        self.repeats = 0
        """How many messages are about to come a second time."""
        self.has_values = False
        """Whether any sample was not NaN."""

    def fresh(self, messages: Messages) -> Messages:
        """Without those that were read before."""
        if not self.repeats or not isinstance(messages, Raw):
            return messages
        repeats, self.repeats = self.repeats, max(self.repeats - len(messages), 0)
        return messages.after(repeats)

    def adapted(self, records: Records) -> Iterable[Series | Predictions | Malformed]:
        """What the messages hold."""
        if self.use.role == 'prediction':
            return list(PREDICTION_ADAPTERS[self.use.type](records, self.context))
        adapter = series_adapter(
            self.use.role, self.use.type, self.context.settings, self.use.cameras
        )
        assert adapter
        series = adapter(records, self.context)
        if not (self.has_values or self.use.cameras):
            self.has_values = not np.isnan(series.values).all()
        return [series]

    def refuse(self, count: int, why: str) -> None:
        """Counts messages that cannot be used."""
        self.unusable, self.why = min(self.unusable + count, self.received), why

    def complaint(self) -> str:
        hint = ''
        if self.use.type.startswith('px4_msgs/') and self.undecodable == self.received:
            hint = ". px4_msgs is of another release than the autopilot's"
        return (
            f'{self.unusable} of {self.received} messages on {self.use.topic} '
            f'cannot be used: {self.why}{hint}'
        )


class Intake:
    """Decodes each topic, and has the `placer` bring all into one frame."""

    def __init__(self, settings: Settings) -> None:
        self.readers: dict[Use, Reader] = {}
        self.placer = Placer(settings)
        self._settings = settings

    def add(self, use: Use, definitions: Sequence[Definition], *, optional: bool = False) -> None:
        """Starts to read a topic."""
        reader = self.readers[use] = Reader(use, Decoder(definitions), self._settings, optional)
        if (use.role, use.type) == ('state', TF):
            self.placer.tf_state = reader.context

    @property
    def world_frame(self) -> str:
        """The name of the state's frame, with ENU axes."""
        return self.placer.tree.world_name

    def complaints(self) -> list[str]:
        """What was wrong with the messages, over a whole recording."""
        target, needed = self._settings.target, [r for r in self.readers.values() if not r.optional]
        found = [reader.complaint() for reader in needed if reader.unusable]
        if target.class_id or target.id:
            found += [
                f'no detection on {reader.use.topic} fits target.class_id and target.id'
                for reader in needed
                if reader.use.role.startswith('target') and not reader.has_values
            ]
        return found + self.placer.warnings()

    def notes(self) -> list[str]:
        """What was chosen for the user, and no topic's name shows."""
        tree = self.placer.tree
        text = f"The state is the pose of '{tree.body}' in '{tree.world.name}', from tf."
        return [text] if self.placer.tf_state and tree.stated else []

    def batches(self, recording: Recording) -> Iterator[Mapping[str, Messages] | Episode]:
        """Its topics that are read. When a frame needs tf, that is caught up on from the start."""
        while True:
            for reader in self.readers.values():
                reader.repeats = reader.received
            for batch in recording.read({use.topic for use in self.readers}):
                yield batch
                if wanted := self.placer.wanted():
                    break
            else:
                return
            for use in wanted:
                self.add(use, recording.definitions(use.topic))

    def convert(self, batch: Mapping[str, Messages], *, final: bool = False) -> Inputs:
        """The inputs that are ready. `final`: no more will come, so nothing waits any longer."""
        inputs, placer = Inputs(topics={use.role: use.topic for use in self.readers}), self.placer
        given = [
            (reader, fresh)
            for use, reader in self.readers.items()
            if (messages := batch.get(use.topic)) and (fresh := reader.fresh(messages))
        ]
        ready, parts = [], []
        # Corrupt floats overflow on their way to being found out.
        with np.errstate(all='ignore'):
            if any(messages.received[0] < reader.heard_at - WAIT for reader, messages in given):
                ready = placer.place([], final=True)
                placer.set_back()
                for reader in self.readers.values():
                    reader.heard_at = -NEVER
            for reader, messages in given:
                reader.heard_at = int(messages.received[-1])
                parts += self._read(reader, messages, inputs)
            ends = (int(messages.received[-1]) for messages in batch.values() if messages)
            placer.now = max(ends, default=placer.now)
            if any(use.role == 'state' for use in self.readers):
                parts = placer.place(parts, final=final)
        series = defaultdict(list)
        for part in ready + parts:
            if isinstance(part.table, Series):
                series[part.context.role].append(part)
            elif len(part.table):
                inputs.predictions.append(part.table)
        inputs.series = {role: _in_order(found) for role, found in series.items()}
        return inputs

    def _read(self, reader: Reader, messages: Messages, inputs: Inputs) -> list[Part]:
        earlier, reader.received = reader.received, reader.received + len(messages)
        use, context, tree = reader.use, reader.context, self.placer.tree
        decoded = (
            reader.decoder.decode(messages) if isinstance(messages, Raw) else Decoded([messages])
        )

        def refuse(count: int, why: str) -> None:
            if use.role == 'prediction':
                inputs.malformed.append(Malformed(use.topic, None, count, why))
            else:
                reader.refuse(count, why)

        if decoded.failures:
            reader.undecodable += decoded.failures
            refuse(decoded.failures, decoded.why)
        parts = []
        if use.type == TF:
            try:
                self.placer.add_transforms(context, transforms(decoded.groups))
            except UnusableError as error:
                refuse(len(messages), str(error))
            return []
        for records, frame in _by_frame(decoded.groups, context):
            try:
                for found in reader.adapted(records):
                    if isinstance(found, Malformed):
                        inputs.malformed.append(found)
                    else:
                        parts.append(Part(context, found, earlier + records.order, frame))
                if use.role == 'state' and not tree.stated:
                    stated = _frame(_first(records, 'header.frame_id'), context)
                    tree.name_state(stated, _first(records, 'child_frame_id'))
                if use.role == 'state_truth' and not tree.truth:
                    tree.truth = frame or FrameId()
            except UnusableError as error:
                refuse(len(records.order), str(error))
        if use.role == 'state' and parts:
            tree.state.add(_in_order(parts))
        return parts


def _in_order(parts: Sequence[Part]) -> Series:
    """The rows of one series."""
    joined = join([part.table for part in parts])
    assert isinstance(joined, Series)
    return joined[np.concatenate([part.order for part in parts]).argsort()] if parts[1:] else joined


def _by_frame(groups: list[Records], context: Context) -> Iterator[tuple[Records, FrameId | None]]:
    """Splits the groups that have to be placed, so that each is in one frame."""
    for records in groups:
        if context.role not in PLACED or not records.has('header.frame_id'):
            yield records, None
            continue
        names, index = records.texts('header.frame_id')
        for rows in equal_rows(index) if names[1:] else [None]:
            some = records if rows is None else records.select(rows)
            # A detector may name the frame only in each detection.
            name = names[0 if rows is None else index[rows[0]]]
            yield some, _frame(name, context, _first(some, 'detections.header.frame_id'))


def _first(records: Records, path: str) -> str:
    """This string in the first message, if it has one."""
    if not records.has(path):
        return ''
    names, index = records.texts(path)
    return names[int(index[0])].lstrip('/')


def _frame(name: str, context: Context, otherwise: str = '') -> FrameId:
    ned = name.lower().endswith(NED_SUFFIXES) if context.frame == 'auto' else context.frame == 'ned'
    name = name.lstrip('/') or otherwise
    return FrameId(name, ned and bool(name))
