"""Known faults, injected around any model, to see what the diagnostics and probes make of them."""

from __future__ import annotations

from wm_diag_ros.models.faults import behaviours, errors
from wm_diag_ros.models.faults.fault import Fault
from wm_diag_ros.models.interface import Model
from wm_diag_ros.settings import Settings

FAULTS: dict[str, type[Fault]] = {
    'through_walls': behaviours.ThroughWalls,
    'through_ground': behaviours.ThroughGround,
    'swerve': behaviours.Swerve,
    'doom': behaviours.Doom,
    'keep_target': behaviours.KeepTarget,
    'ignore_commands': behaviours.IgnoreCommands,
    'ignore_velocity': behaviours.IgnoreVelocity,
    'degrees': behaviours.Degrees,
    'position_bound': behaviours.PositionBound,
    'scale': errors.Scale,
    'time_offset': errors.TimeOffset,
    'drift': errors.Drift,
    'acceleration_bias': errors.AccelerationBias,
    'jitter': errors.Jitter,
    'forget': errors.Forget,
    'frame': errors.Frame,
}
"""By their key under `inject`, innermost first."""


def with_faults(model: Model, settings: Settings) -> Model:
    for name, fault in FAULTS.items():
        if size := getattr(settings.inject, name):
            model = fault(model, size, settings.vehicle)
    return model
