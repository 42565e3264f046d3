"""What truepeak gives to `python -c`. An adapter's sources come with its job."""

import json
import sys
from typing import Any

# The working folder is first on the path, and a file there must not stand in for a framework.
sys.path = [folder for folder in sys.path if folder]


def load(name: str, source: str) -> Any:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    return module


order = json.loads(sys.stdin.readline())
sources = order.pop("sources")
load("race", sources.pop("race")).serve(
    order, lambda: [load(*each) for each in sources.items()][-1]
)
