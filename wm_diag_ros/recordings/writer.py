"""Writes a new MCAP bag, as the demo does of its own flight."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from wm_diag_ros.messages.raw import Raw
from wm_diag_ros.messages.registry import PREDICTION
from wm_diag_ros.recordings.definitions import LAYOUTS


@contextmanager
def new_bag(path: Path) -> Iterator[Callable[[str, str, Raw], None]]:
    """Yields `write(topic, type, messages)`, for standard types and Prediction."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    text = (LAYOUTS / 'wm_diag_ros' / 'Prediction.msg').read_text('utf-8')
    types.register(get_types_from_msg(text, PREDICTION))
    connections: dict[str, Any] = {}
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:

        def write(topic: str, message_type: str, messages: Raw) -> None:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message_type, typestore=types)
            for index, received in enumerate(messages.received.tolist()):
                writer.write(connections[topic], received, messages.payload(index))

        yield write
