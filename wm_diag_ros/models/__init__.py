"""World models: the interface that yours follows, and those that come with the package."""

from wm_diag_ros.models.interface import Model, Query, Rollout, Vector

__all__ = ['Model', 'Query', 'Rollout', 'Vector']
