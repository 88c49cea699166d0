"""A bag of one or more files, as one recording."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wm_diag_ros.core.arrays import Ints
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.definition import Definition
from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.recordings.bags.compression import packed_messages, unpack_messages
from wm_diag_ros.recordings.bags.files import Files, find_files, several_recordings
from wm_diag_ros.recordings.bags.merge import Messages, Pending, merge
from wm_diag_ros.recordings.bags.part import survey_part
from wm_diag_ros.recordings.bags.scratch import Scratch
from wm_diag_ros.recordings.bags.storage import Channel, DamageError, Storage
from wm_diag_ros.recordings.bags.timeline import Stretch, Timeline
from wm_diag_ros.recordings.failures import explained
from wm_diag_ros.recordings.recording import Recording, Topic
from wm_diag_ros.settings import Settings


@contextmanager
def open_path(path: Path, settings: Settings) -> Iterator[Recording]:
    """Opens the bag at a folder or file. Temporary copies last until the context is left."""
    files = find_files(path)
    with ExitStack() as cleanup:
        parts = {}
        unreadable = []
        for file in files.paths:
            try:
                parts[file] = survey_part(file, Scratch(cleanup))
            except DamageError as error:
                unreadable.append(f'{file.name} cannot be read: {error}.')
        if not parts:
            raise InputError(f'{unreadable[0]} Check that {path} is a recording, copied whole.')
        files.losses += unreadable
        yield Bag(path, files, parts)


class Bag:
    """The readable files of a bag, as a `Recording`."""

    def __init__(self, path: Path, files: Files, parts: Mapping[Path, Storage]) -> None:
        self._path = path
        self._parts = parts
        self._timeline = Timeline(parts)
        self._channels: dict[str, list[Channel]] = defaultdict(list)
        self._skipped: dict[Path, dict[tuple[int, int], tuple[int, str]]] = defaultdict(dict)
        self.topics = self._list_topics()
        self.duration = self._timeline.duration
        notes, losses = files.metadata.compare(self.topics) if files.metadata else ([], [])
        self.notes = [*files.notes, *notes, *self._time_notes(files)]
        self._losses_on_opening = [
            *files.losses,
            *(f'{file.name} {loss}.' for file, part in parts.items() for loss in part.losses),
            *losses,
        ]

    @cached_property
    def format(self) -> str:
        """The kind of storage, for people: `mcap`, `sqlite3 (zstd)`."""
        kinds = {storage.kind for storage in self._parts.values()}
        is_packed = any(storage.is_packed for storage in self._parts.values())
        for stretch in self._timeline.runs[0][:1]:
            with explained(self._path), suppress(DamageError):
                is_packed |= bool(packed_messages(stretch.block.load(np.zeros(1, np.int64)))[0])
        return ' and '.join(sorted(kinds)) + (' (zstd)' if is_packed else '')

    @property
    def losses(self) -> Sequence[str]:
        """What could not be read. Reading may add more."""
        return self._losses_on_opening + [
            f'{file.name} is damaged ({next(iter(places.values()))[1]}); '
            f'{sum(count for count, _ in places.values())} wanted messages were skipped.'
            for file, places in self._skipped.items()
        ]

    def definitions(self, topic: str) -> Sequence[Definition]:
        """The topic's stored definition or, without one, the known layouts of its type."""
        self._check_present([topic])
        with explained(self._path):
            found = [_definitions(channel) for channel in dict.fromkeys(self._channels[topic])]
        if any(other != found[0] for other in found):
            types = ', '.join(sorted({channel.type for channel in self._channels[topic]}))
            raise InputError(
                f'{topic} was recorded with differing definitions ({types}). '
                'Give one file of the bag at a time, or choose another topic.'
            )
        return found[0]

    def read(self, topics: Collection[str]) -> Iterator[Mapping[str, Raw]]:
        """Batches of the topics' messages, by receive time within each run of the clock."""
        self._check_present(topics)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(topics))}
        wanted = {file: _Wanted(storage, numbers) for file, storage in self._parts.items()}
        with explained(self._path):
            for run in self._timeline.runs:
                pending = []
                for stretch in run:
                    rows = wanted[stretch.path].rows(stretch)
                    if len(rows):
                        load = partial(self._load, stretch, wanted[stretch.path])
                        pending.append(Pending(int(stretch.block.received[rows].min()), load))
                yield from merge(pending, list(numbers))

    def _load(self, stretch: Stretch, wanted: _Wanted) -> Messages | None:
        rows = wanted.rows(stretch)
        # Keyed by place, so that reading twice does not count a loss twice.
        place = (id(stretch.block), stretch.rows.start)
        try:
            payloads = unpack_messages(stretch.block.load(rows))
        except DamageError as error:
            self._skipped[stretch.path][place] = (len(rows), str(error))
            return None
        raw = Raw(*payloads[:3], stretch.block.received[rows])
        messages = Messages(raw, wanted.topics(stretch, rows))
        sound = np.flatnonzero(payloads.sizes >= 0)
        if len(sound) < len(rows):
            self._skipped[stretch.path][place] = (len(rows) - len(sound), payloads.why)
            return messages.take(sound) if len(sound) else None
        return messages

    def _check_present(self, topics: Collection[str]) -> None:
        for topic in topics:
            if topic not in self._channels:
                raise InputError(f'{self._path} has no topic {topic}. `wm-diag info` lists them.')

    def _list_topics(self) -> list[Topic]:
        counts: Counter[str] = Counter()
        unused: dict[str, Channel] = {}
        for storage in self._parts.values():
            by_channel = storage.counts()
            for number, channel in storage.channels.items():
                if number in by_channel:
                    counts[channel.topic] += by_channel[number]
                    self._channels[channel.topic].append(channel)
                else:
                    unused[channel.topic] = channel
        for name, channel in unused.items():
            self._channels.setdefault(name, [channel])
        return [Topic(x, self._channels[x][0].type, counts[x]) for x in sorted(self._channels)]

    def _time_notes(self, files: Files) -> Iterator[str]:
        for seam in self._timeline.seams():
            # A missing or damaged part explains a pause.
            is_explained = seam.pause > 0 and (files.losses or self._parts[seam.before].losses)
            if files.guessed & {seam.before, seam.after} and not is_explained:
                names = [file.name for file in files.paths]
                raise several_recordings(seam.after.parent, names, f': {seam}')
            yield f'{seam}. They are merged by receive time.'
        if resets := len(self._timeline.runs) - 1:
            yield (
                f"The recorder's clock ran backwards {resets} time(s). "
                'The runs between are read one after another.'
            )


class _Wanted:
    """Which channels of one file are asked for, and the number of each one's topic."""

    def __init__(self, storage: Storage, numbers: Mapping[str, int]) -> None:
        found = sorted(
            (channel_id, numbers[channel.topic])
            for channel_id, channel in storage.channels.items()
            if channel.topic in numbers
        )
        self._ids, self._numbers = np.array(found, np.int64).reshape(-1, 2).T

    def rows(self, stretch: Stretch) -> Ints:
        channels = stretch.block.channels[stretch.rows]
        is_wanted = (channels == self._ids[:, np.newaxis]).any(axis=0)
        rows: Ints = np.flatnonzero(is_wanted) + stretch.rows.start
        return rows

    def topics(self, stretch: Stretch, rows: Ints) -> Ints:
        numbers: Ints = self._numbers[self._ids.searchsorted(stretch.block.channels[rows])]
        return numbers


def _definitions(channel: Channel) -> list[Definition]:
    from wm_diag_ros.recordings.definitions import known_definitions, stored_definition

    if channel.serialization == 'cdr' and not channel.definition.strip():
        return known_definitions(channel.type)
    if channel.serialization not in ('cdr', 'ros1'):
        raise InputError(
            f'{channel.topic} is serialized as {channel.serialization!r}, and only ROS messages '
            'can be read. Choose another topic.'
        )
    return [
        stored_definition(
            channel.type,
            channel.definition,
            is_idl=channel.is_idl,
            encoding='ros1' if channel.serialization == 'ros1' else 'cdr',
        )
    ]
