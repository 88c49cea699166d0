"""Many recordings, each audited as if it were the only one."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from wm_diag_ros.errors import InputError
from wm_diag_ros.models.checking import describe_failure

Result = TypeVar('Result')


class Failure(NamedTuple):
    """Why a recording could not be audited."""

    reason: str


Task = Callable[[Any], Result]
"""It travels to the workers, so it must pickle."""
Finished = Generator[tuple[int, Result | Failure], None, None]
"""Each recording's place in the list, and its result, as they come. Closing it ends the work."""


def attempt(task: Task[Result], item: Any) -> Result | Failure:
    """Whatever goes wrong costs only this item."""
    try:
        return task(item)
    except InputError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure('There is not enough memory for it. Lower --jobs.')
    except Exception as error:
        return Failure(f'It raised {describe_failure(error)}.')


def spread_out(
    task: Task[Result], items: Sequence[Any], jobs: int | None, cluster: str | None
) -> Finished[Result]:
    """Does the task for each item: on a cluster, in worker processes, or else here."""
    if jobs and cluster is not None:
        raise InputError('--cluster uses all the workers of the cluster. Leave out --jobs.')
    if cluster is not None and items:
        from wm_diag_ros.pipeline.cluster import on_cluster

        return on_cluster(task, items, cluster)
    if jobs:
        from wm_diag_ros.pipeline.workers import on_workers

        return on_workers(task, items, jobs)
    return ((index, attempt(task, item)) for index, item in enumerate(items))
