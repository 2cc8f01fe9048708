"""What needs root to check on one machine."""

import re

import pytest

from tests.cluster.network import Network
from tests.sweep.helpers import SMALL

pytestmark = pytest.mark.cluster


def test_a_default_run_uses_loopback_only(shell):
    network, trace = Network(shell.folder, ["laptop"]), shell.folder / "trace"
    strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmsg",
        "-o",
        trace,
    ]
    try:
        network.open()
        shell.run(
            *SMALL, prefix=[*network.on("laptop"), *strace], env={"MLFLOW_DISABLE_TELEMETRY": ""}
        )
    finally:
        network.close()
    addresses = set(
        re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text())
    )
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


@pytest.mark.parametrize(("size", "message"), [("1m", "is full"), ("50m,ro", "cannot write")])
def test_a_full_or_read_only_disk_is_a_clear_error(size, message, shell):
    (shell.folder / "results").mkdir()
    mounted = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o size={size} x results; "$@"',
        "sh",
    ]
    assert message in shell.run(*SMALL, prefix=mounted, status=1)
