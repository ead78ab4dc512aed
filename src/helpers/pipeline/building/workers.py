"""A build's watch on its cluster's workers. Dask itself waits for ever when it has none."""

import time

from helpers.pipeline import cluster

_INTERVAL = 2.0  # seconds, between looks
_PATIENCE = 300.0  # seconds, for lost workers to be replaced


class Workers:
    """With no cluster, they are never absent."""

    def __init__(self) -> None:
        self.absent = False
        self._client = cluster.connect() if cluster.address() else None
        self._looked = -_INTERVAL
        # None until a first worker has come, since a queue may hold it back for hours.
        self._last_served: float | None = None

    def look(self) -> None:
        """Raises `TimeoutError` if there were workers, and tasks have since waited too long for another."""
        now = time.monotonic()
        if self._client is None or now - self._looked < _INTERVAL:
            return
        self._looked = now
        try:
            self.absent = not self._client.nthreads()
            if self.absent and self._last_served is None:
                return
            starved = self.absent and self._client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        except Exception:  # Dask has no one error for a lost scheduler. A notebook that still needs it will say so.
            return
        if not starved or self._last_served is None:
            self._last_served = now
        elif now - self._last_served > _PATIENCE:
            raise TimeoutError(
                f"Dask's workers have all gone, and none has come in {_PATIENCE / 60:.0f} minutes. "
                "All that had finished is kept: start more, and the same command will carry on."
            )

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
