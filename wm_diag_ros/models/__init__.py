"""World models: the interface that yours follows, and those that come with the package."""

from wm_diag_ros.core.cameras import Depth, Image
from wm_diag_ros.models.interface import Model, Query, Rollout, Vector
from wm_diag_ros.world.obstacles import swept_distance, with_ground
from wm_diag_ros.world.simulator import Scene, Simulator

__all__ = [
    'Depth',
    'Image',
    'Model',
    'Query',
    'Rollout',
    'Scene',
    'Simulator',
    'Vector',
    'swept_distance',
    'with_ground',
]
