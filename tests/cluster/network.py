"""Hosts in network namespaces: explicit addresses, one bridge, and no route to anywhere else."""

import subprocess
import uuid


def ip(*words):
    subprocess.run(["ip", *words], check=True)


class Network:
    def __init__(self, folder, names):
        self._prefix, self._hosts = f"sr{uuid.uuid4().hex[:6]}", folder / "hosts"
        self.addresses = {name: f"10.77.0.{i}" for i, name in enumerate(names, 10)}
        lines = [f"{address} {name}\n" for name, address in self.addresses.items()]
        self._hosts.write_text("".join(["127.0.0.1 localhost\n", *lines]))
        self._made = []

    def _add(self, name):
        self._made.append(f"{self._prefix}-{name}")
        ip("netns", "add", self._made[-1])
        ip("-n", self._made[-1], "link", "set", "lo", "up")
        return self._made[-1]

    def open(self):
        switch = self._add("switch")
        ip("-n", switch, "link", "add", "name", "lan", "up", "type", "bridge")
        for i, (name, address) in enumerate(self.addresses.items()):
            host, port = self._add(name), f"port{i}"
            ip("-n", switch, "link", "add", port, "type", "veth", "peer", "eth0", "netns", host)
            ip("-n", switch, "link", "set", port, "master", "lan", "up")
            ip("-n", host, "address", "add", f"{address}/24", "dev", "eth0")
            ip("-n", host, "link", "set", "eth0", "up")

    def on(self, name):
        """The prefix that runs a command on a host, with its name and everyone's addresses."""
        enter = 'mount --bind "$1" /etc/hosts && hostname "$2" && shift 2 && exec "$@"'
        inside = ["unshare", "--uts", "sh", "-c", enter, "sh", self._hosts, name]
        return ["ip", "netns", "exec", f"{self._prefix}-{name}", *inside]

    def close(self):
        for namespace in self._made:
            ip("netns", "delete", namespace)
