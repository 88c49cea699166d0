"""How to play a bag to the monitor without playing it to a vehicle."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from wm_diag_ros.core.signals import signal
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.topics import choose
from wm_diag_ros.recordings.bags.metadata import METADATA, read_metadata
from wm_diag_ros.recordings.bags.storage import DamageError
from wm_diag_ros.settings import Settings


class Replay(NamedTuple):
    arguments: list[str]
    """For `ros2 bag play`."""
    settings: dict[str, Any]
    """They point the nodes at the played topics."""


def plan_replay(bag: Path, settings: Settings, namespace: str) -> Replay:
    """A bag holds setpoints, and a plain `ros2 bag play` sends them to any vehicle in reach.

    So only the topics that we read are played, and each under another name.
    """
    choice = choose(_recorded_types(bag), settings)
    if choice.unmet:
        raise InputError(f'{bag}: {" ".join(choice.unmet.values())}')
    prefix = f'/{namespace.strip("/")}'.rstrip('/') + '/played'
    topics = [use.topic for use in choice.uses + choice.transforms]
    renamed = {topic: prefix + topic.replace('/fmu/in/', '/fmu_in/') for topic in topics}
    pointed: dict[str, Any] = {
        signal(use.role).key: renamed[use.topic] for use in choice.uses if use.role != 'prediction'
    }
    if settings.prediction.topics:
        played = [renamed[use.topic] for use in choice.uses if use.role == 'prediction']
        pointed['prediction.topics'] = ','.join(played)
    if choice.transforms:
        pointed['frames.topics'] = ','.join(renamed[use.topic] for use in choice.transforms)
    remaps = [f'{old}:={new}' for old, new in renamed.items()]
    return Replay([str(bag), '--clock', '--topics', *renamed, '--remap', *remaps], pointed)


def _recorded_types(bag: Path) -> dict[str, str]:
    """From the metadata, which needs no library that rosdep lacks."""
    try:
        return {one.name: one.type for one in read_metadata(bag / METADATA).topics if one.count}
    except (OSError, DamageError) as error:
        raise InputError(
            f'{bag} is not a bag folder with a readable metadata.yaml. `ros2 bag reindex` writes '
            'one; `wm-diag audit` needs none.'
        ) from error
