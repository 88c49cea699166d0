"""What a bag's metadata.yaml claims. The storage files are the truth."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from wm_diag_ros.recordings.bags.storage import DamageError, full_type_name
from wm_diag_ros.recordings.recording import Topic

METADATA = 'metadata.yaml'


class Metadata(NamedTuple):
    """The files, the number of messages and the topics that are declared."""

    files: list[str]
    total: int
    topics: list[Topic]

    def compare(self, found: Sequence[Topic]) -> tuple[list[str], list[str]]:
        """The notes and the losses."""
        counts = {topic.name: topic.count for topic in found}
        types = {topic.name: topic.type for topic in found}
        total = sum(counts.values())
        declared = max(self.total, sum(topic.count for topic in self.topics))
        short = [
            f'{topic.name} has {counts.get(topic.name, 0)} of {topic.count}'
            for topic in self.topics
            if counts.get(topic.name, 0) < topic.count
        ]
        notes = [
            f'{METADATA} calls {topic.name} a {topic.type}; the stored {types[topic.name]} is used.'
            for topic in self.topics
            if types.get(topic.name, topic.type) != topic.type
        ]
        summary = f'{METADATA} declares {declared} messages, and the storage holds {total}'
        if short or total < declared:
            details = [*short[:3], f'{len(short) - 3} more topics'] if short[3:] else short
            return notes, [f'{summary}{": " if short else ""}{", ".join(details)}.']
        if total > declared:
            notes.append(f'{summary}; all are read.')
        return notes, []


def read_metadata(path: Path) -> Metadata:
    """Reads a `metadata.yaml` of any version. Raises `DamageError` if it is unusable."""
    import yaml

    try:
        text = yaml.load(path.read_bytes(), getattr(yaml, 'CSafeLoader', yaml.SafeLoader))
        bag = text['rosbag2_bagfile_information']
        return Metadata(
            # Early versions put the folder's name first. This splits at either kind of slash.
            [PureWindowsPath(name).name for name in bag['relative_file_paths']],
            int(bag['message_count']),
            [
                Topic(
                    str(entry['topic_metadata']['name']),
                    full_type_name(str(entry['topic_metadata']['type'])),
                    int(entry['message_count']),
                )
                for entry in bag['topics_with_message_count'] or []
            ],
        )
    except yaml.YAMLError as error:
        raise DamageError('it is not valid YAML') from error
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise DamageError('it lacks the files or counts of a bag') from error
