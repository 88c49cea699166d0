"""Moves predictions, targets and truth into the state's frame, each at its own stamp."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wm_diag_ros.core.arrays import NEVER, SECOND, Flags, Floats, Ints
from wm_diag_ros.core.clock import WAIT
from wm_diag_ros.core.inputs import HAS_TILT, ORIENTATION, POSITION, Predictions, Series, states
from wm_diag_ros.core.table import join
from wm_diag_ros.core.transforms import (
    KEPT,
    Link,
    composed,
    inverted,
    moved_predictions,
    moved_series,
)
from wm_diag_ros.messages.adapters.common import ON_THE_VEHICLE, Context
from wm_diag_ros.messages.adapters.tf import is_static
from wm_diag_ros.messages.records import UnusableError
from wm_diag_ros.pipeline.topics import Use
from wm_diag_ros.pipeline.tree import FrameId, Route, Tree
from wm_diag_ros.settings import Settings

PLACED = ('prediction', 'target', 'target_truth', 'state_truth')
"""The roles that may come in any frame."""
_START = 9 * SECOND // 5
"""How long a topic waits, once, to hear of its frame. The monitor calls 2 s a standstill."""
_STATIC_ALONE = _START // 3
"""How much of that the static transforms get to themselves, since the others cost far more."""
_IDENTITY = np.array([0.0, 0, 0, 1])


class Part(NamedTuple):
    """Messages of one topic in one frame. `frame` is None if there is nothing to place."""

    context: Context
    table: Series | Predictions
    order: Ints
    """Of a series: each row's place among all of its topic."""
    frame: FrameId | None = None

    def rows(self, wanted: Flags) -> Part:
        """Only these."""
        order = self.order[wanted] if isinstance(self.table, Series) else self.order
        return self._replace(table=self.table[wanted], order=order)


class _Placed(NamedTuple):
    part: Part
    waiting: Flags
    lost: Flags
    """Rows to leave out or blank."""
    faults: dict[str, Flags]
    """Those of them that are reported, by cause."""
    unconnected: Flags


class Placer:
    """A message may have to wait for its transform, and then so does all that came after it.

    The engine thus gets everything in order of receipt, as if tf had never been needed.
    """

    def __init__(self, settings: Settings) -> None:
        self.tree = Tree(settings)
        self.offered: list[Use] = []
        """The tf topics that could be read, and are not yet."""
        self.held: list[Part] = []
        self.now = -NEVER
        self.tf_state: Context | None = None
        """Set if the state comes from tf."""
        self._settings = settings
        self._needs: set[bool] = set()
        """True for the static transforms, False for the others."""
        self._began: dict[str, int] = {}
        """When each topic first needed a transform."""
        self._unconnected: dict[str, tuple[int, str]] = {}
        self._timing: Link | None = None
        self._timed = 0

    def wanted(self) -> list[Use]:
        """The offered topics that a frame has come to need. The caller must now read them."""
        needed = self._needed()
        self.offered = [use for use in self.offered if use not in needed]
        return needed

    def _needed(self) -> list[Use]:
        return [use for use in self.offered if is_static(use.topic) in self._needs]

    def warnings(self, window: int = NEVER) -> list[str]:
        """Of the frames that were taken for the state's, this lately, for want of a transform."""
        return [text for when, text in self._unconnected.values() if when >= self.now - window]

    def add_transforms(self, context: Context, poses: Mapping[tuple[str, str], Series]) -> None:
        """Takes one batch of a tf topic."""
        known = self._timing.parts[-1] if self._timing else None
        self.tree.add(poses, static=is_static(context.topic))
        if self._timing and self._timing.parts[-1] is not known:
            self._add_states(self._timing.parts[-1])

    def _add_states(self, timing: Series) -> None:
        """The state from tf is the body's own origin, which is then placed like any pose."""
        assert self.tf_state
        rest = states(timing.stamp, timing.received, np.zeros(3), np.nan, _IDENTITY)
        order, self._timed = self._timed + np.arange(len(rest)), self._timed + len(rest)
        self.held.append(Part(self.tf_state, rest, order, FrameId(self.tree.body)))

    def set_back(self) -> None:
        """The receiving computer's clock was, so nothing is any longer new or awaited."""
        self._began = dict.fromkeys(self._began, -NEVER)
        for link in self.tree.links.values():
            link.since = -NEVER

    def place(self, parts: list[Part], *, final: bool = False) -> list[Part]:
        """Those of these and of the held parts that need wait no longer, in the state's frame."""
        parts, self.held = self.held + parts, []
        if self.tf_state and not self._timing and not self._find_state(parts, final=final):
            return []
        parts += self.held
        placed = [self._place(part) for part in parts]
        waits = [
            int(one.part.table.received[one.waiting].min())
            for one in placed
            if one and one.waiting.any()
        ]
        cut = NEVER if final else min(waits, default=NEVER)
        ready, self.held = [], []
        for part, one in zip(parts, placed, strict=True):
            if not one and cut == NEVER:
                ready.append(part)
                continue
            due = part.table.received < cut
            if not due.all():
                self.held.append(part.rows(~due))
            if due.any():
                ready.append(self._released(one, due) if one else part.rows(due))
        for link in (self.tree.state, *self.tree.links.values()):
            link.forget_before(min(cut, self.now) - KEPT)
        return ready

    def _find_state(self, parts: list[Part], *, final: bool) -> bool:
        """Holds the parts, and returns False, while the tree is still being heard."""
        assert self.tf_state
        self._needs.add(True)
        began = min(
            (link.since for link in self.tree.links.values() if not link.static), default=-NEVER
        )
        self._began[self.tf_state.topic] = began
        if not final and (self._needed() or self.now < began + _START):
            self.held = parts
            return False
        try:
            self._timing = self.tree.find_state()
        except UnusableError as error:
            self.tf_state.refuse(NEVER, str(error))
        else:
            self._add_states(join(self._timing.parts))
        return True

    def _place(self, part: Part) -> _Placed | None:
        """None if it is in the right frame already."""
        context, table, _, frame = part
        role, tree, received = context.role, self.tree, table.received
        if not frame:
            return None
        follows_truth = role == 'target_truth' and self._settings.state.truth_topic
        if not tree.stated or (follows_truth and not tree.truth):
            never = np.zeros(len(table), bool)
            return _Placed(part, (self.now <= received + WAIT) & bool(frame.name), never, {}, never)
        if (route := tree.route(role, frame)) == []:
            return None

        started = self._began.setdefault(context.topic, int(received[0])) + _START
        if not route or any(step.link is not tree.state for step in route):
            self._needs.add(True)
        if not route and not self._needed() and self.now > started - _START + _STATIC_ALONE:
            self._needs.add(False)
        since = max(step.link.since for step in route) if route else NEVER
        deadline = np.maximum(received + WAIT, started)
        unconnected = since > np.maximum(received, started)
        pose, early, faults = self._poses(part, route or [], deadline)
        lost = np.isnan(pose.sum(axis=1)) & ~unconnected
        waiting = np.where(unconnected, self.now <= started, early & (self.now <= deadline))
        # A recording is read again from its start once tf is wanted, and must first catch up.
        waiting |= (received > self.now) | bool(self._needed())
        # Transforms may begin a little after the topic does, and end a little before.
        faults = {
            why: rows & lost & ~waiting & (received > started) for why, rows in faults.items()
        }
        if role.startswith('target') and (why := self._plainly_elsewhere(role, frame.name)):
            lost, faults[why], unconnected = lost | unconnected, unconnected, unconnected & False
        pose[unconnected] = [0, 0, 0, *_IDENTITY]
        pose[lost] = np.nan
        if isinstance(table, Series):
            steady = all(step.link.static for step in route or [])
            part = part._replace(table=moved_series(pose, table, steady=steady))
        else:
            part = part._replace(table=moved_predictions(pose, table))
        return _Placed(part, waiting, lost, faults, unconnected)

    def _poses(
        self, part: Part, route: Route, deadline: Ints
    ) -> tuple[Floats, Flags, dict[str, Flags]]:
        """Of the part's frame in the state's; which may yet be known; and why any are NaN."""
        table, faults = part.table, {}
        pose = np.tile([0, 0, 0, *_IDENTITY], (len(table), 1))
        early = np.zeros(len(table), bool)
        for link, down, parent, child in route:
            step, too_early = link.at(table.stamp, table.received, deadline)
            pose, early = composed(inverted(step) if down else step, pose), early | too_early
            why = f"there is no transform from '{parent}' to '{child}' at their stamps"
            if link is self.tree.state:
                unknown = np.isnan(link.parts[-1].values[-1])
                if unknown[HAS_TILT].any() or unknown[ORIENTATION].any() > unknown[POSITION].any():
                    why = 'their frame is on the vehicle, and the state has no tilt'
                elif isinstance(table, Series):
                    continue  # the engine reports the state's breaks, and stamps on another clock
            faults[why] = np.isnan(step.sum(axis=1))
        return pose, early, faults

    def _plainly_elsewhere(self, role: str, name: str) -> str:
        """Why a target in this frame cannot be taken as it stands, if it cannot."""
        in_body = role == 'target' and self._settings.target.frame == 'body'
        if 'optical' in name.lower() or (ON_THE_VEHICLE.search(name) and not in_body):
            return (
                f"tf does not connect their frame '{name}' to the vehicle's, '{self.tree.body}'. "
                'Publish that transform, or set frames.body'
            )
        return ''

    def _released(self, placed: _Placed, due: Flags) -> Part:
        """The rows that are due. A lost sample stays as NaN, which a prediction may not hold."""
        part, context = placed.part, placed.part.context
        unreported = due.copy()
        for why, rows in placed.faults.items():
            if count := int(np.count_nonzero(rows & unreported)):
                context.refuse(count, why)
                unreported &= ~rows
        # A truth may have its own origin, and target.frame says where a target is.
        in_body = context.role == 'target' and self._settings.target.frame == 'body'
        if (placed.unconnected & due).any() and context.role != 'state_truth' and not in_body:
            assert part.frame
            name, goal = part.frame.name, self.tree.goal(context.role)
            text = (
                f"{context.topic} is in the frame '{name}', which tf does not connect to '{goal}', "
                'so its numbers are taken as they stand. Publish the transform or, if the two are '
                f'one frame, set frames.equal={name},{goal}'
            )
            self._unconnected[context.topic] = self.now, text
        return part.rows(due if isinstance(part.table, Series) else due & ~placed.lost)
