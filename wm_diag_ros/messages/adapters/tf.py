"""tf2_msgs/TFMessage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wm_diag_ros.core.frames import unit
from wm_diag_ros.core.inputs import Series, states
from wm_diag_ros.core.table import join
from wm_diag_ros.messages.adapters.common import floats, times
from wm_diag_ros.messages.decoder import equal_rows
from wm_diag_ros.messages.records import Records

TF = 'tf2_msgs/msg/TFMessage'


def is_static(topic: str) -> bool:
    """Whether the transforms on this topic hold for all time."""
    return topic.endswith('static')


def transforms(groups: Sequence[Records]) -> dict[tuple[str, str], Series]:
    """The poses by parent and child, in order of receipt."""
    found = defaultdict(list)
    for records in groups:
        stamp = times(records, 'transforms.header.stamp')
        pose = floats(records, 'transforms.transform').reshape(*stamp.shape, 7)
        parents = records.each_text('transforms.header.frame_id')
        children = records.each_text('transforms.child_frame_id')
        for slot, ((names, parent), (others, child)) in enumerate(
            zip(parents, children, strict=True)
        ):
            one = pose[:, slot]
            poses = states(stamp[:, slot], records.received, one[:, :3], np.nan, unit(one[:, 3:]))
            for rows in equal_rows(parent * len(others) + child):
                key = names[parent[rows[0]]].lstrip('/'), others[child[rows[0]]].lstrip('/')
                found[key].append(poses[rows])
    joined = {key: join(parts) for key, parts in found.items()}
    return {key: one[np.lexsort([one.stamp, one.received])] for key, one in joined.items()}
