"""Every name of Ray's that is not a stable API. pyproject.toml caps Ray at the tested version."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

import ray
from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, GcsClient  # type: ignore[attr-defined]
from ray.experimental import internal_kv

_BOARD = b"sr-sweep"
_UNUSED = ("start_monitor", "start_api_server", "start_log_monitor")


def init_privately(scratch: str, cleanup: ExitStack, **settings: Any) -> None:
    """Start a local Ray in `scratch`, under the environment of `local.private_environment`."""
    # Ray read this when it was imported, which a notebook may have done long ago.
    cleanup.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
    ray_constants.ENABLE_RAY_CLUSTER = False
    # Ray remembers its token, and this one lasts only as long as the private HOME.
    AuthenticationTokenLoader.instance().reset_cache()
    cleanup.callback(AuthenticationTokenLoader.instance().reset_cache)
    with _without_delay():
        ray.init(address="local", _temp_dir=scratch, **settings)


@contextmanager
def _without_delay() -> Iterator[None]:
    """Leave out what only a dashboard or a cluster needs. `ray.init` has no options for that."""
    get_node: Any = services.get_node

    def node(address: str, node_id: str) -> Any:
        gcs, deadline = GcsClient(address), time.monotonic() + 10
        while not gcs.get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.02)  # Ray itself looks once a second
        return get_node(address, node_id)

    with (
        patch.multiple(Node, **dict.fromkeys(_UNUSED, DEFAULT)),
        patch.object(services, "get_node", node),
        # Ray then starts its agent as a minimal install does, without the metrics server.
        patch.object(utils, "get_dashboard_dependency_error", ImportError),
    ):
        yield


# A running task says how far it has come through the cluster's key-value store. A generator task
# could do that, but Ray Client has none.


def post(key: str, text: str) -> None:
    internal_kv._internal_kv_put(key, text, namespace=_BOARD)


def posted(key: str) -> str | None:
    text = internal_kv._internal_kv_get(key, namespace=_BOARD)
    return text.decode() if text else None


def take_down(key: str) -> None:
    internal_kv._internal_kv_del(key, namespace=_BOARD)
