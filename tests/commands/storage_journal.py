"""Journals of storage tests with invented rounds."""

from pathlib import Path

from journal import IDLE, Journal

UNITS = {"random-read": "IOPS", "small-files": "files/s"}
BYPASSED = {"page_cache": "bypassed", "file_system": "xfs"}


def steady(value, count=6):
    return [value * (0.997 + 0.001 * number) for number in range(count)]


class StorageJournal(Journal):
    """Its CPU passes, so the disks decide the verdict."""

    def __init__(self, host="node0"):
        super().__init__(host)
        self.gemm(steady(90))

    def disk(
        self, value, part="nvme0", op="read", params=None, metrics=None, signals=None, **rules
    ):
        """A value of None gives no rounds. Returns the case's index."""
        index = self.cases
        self.cases += 1
        params = {"op": op, "path": f"/mnt/{part.strip('/')}"} | (params or {})
        described = {"device": f"disk:{part}", "params": params, "unit": UNITS.get(op, "GB/s")}
        self.add("case", workload="storage", work=1e9, required=True, **described, **rules)
        self.add("tuned", case=index, metrics=BYPASSED | (metrics or {}))
        for number, each in enumerate(steady(value) if value else []):
            body = {"pass": number, "at": number, "telemetry": IDLE | (signals or {})}
            self.add("round", case=index, value=each, **body)
        return index


class Launch(StorageJournal):
    """The leader's journal, of hosts n0, n1 and so on that have /shared."""

    def __init__(self, hosts):
        Journal.__init__(self, census={"nodes_tested": True})
        manifest = self.events[0]["manifest"]
        manifest["hosts"] = [{"name": f"n{number}"} for number in range(hosts)]
        manifest["cluster"] = {"ranks": hosts, "hosts": hosts}

    def clients(self, shares, alone=None, op="read", lacking=(), **rules_of_total):
        """`alone` maps a client to its rounds alone. Returns the indices of the clients' cases."""
        params = {"path": "/shared", "clients": len(shares) - len(lacking)}
        shared = {"file_system": "nfs", "shared": True}
        indices = []
        for number, share in enumerate(shares):
            own = {"alone": {"rounds": alone[number]}} if number in (alone or {}) else {}
            rules = {"host": f"n{number}", "joint": True, "lacks_folder": number in lacking}
            indices.append(self.disk(share, "/shared", op, params, shared | own, **rules))
        total = sum(filter(None, shares))
        params |= {"figure": "total"}
        if total:
            self.disk(total, "/shared", op, params, shared, joint=True, **rules_of_total)
        return indices

    def fail(self, index, status, reason, code=None):
        metrics = {"fault": {"code": code}} if code else {}
        self.add("failure", case=index, status=status, reason=reason, metrics=metrics)

    def save(self, name="run"):
        Path(name, "nodes").mkdir(parents=True, exist_ok=True)
        for host in self.events[0]["manifest"]["hosts"]:
            StorageJournal(host["name"]).save(f"{name}/nodes/{host['name']}")
        return super().save(name)
