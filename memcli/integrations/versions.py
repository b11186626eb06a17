"""The oldest version of each framework that its integration works with.

To check one, install it in an environment of its own, and run that framework's file of `tests/integrations` there.
They need dependencies of their own time: `langgraph` and `langgraph-prebuilt` 1.0.0, and `openai` 2.19.
"""

import re
from importlib import metadata

OLDEST = {
    "langchain": "1.0.0",  # It brought middleware.
    "openai-agents": "0.8.4",  # Before it, a tool could not tell which run had called it.
    "pydantic-ai-slim": "2.54.0",  # Before it, the pruned messages replaced the run's own history.
}


def require(package: str) -> None:
    """Raises ImportError if an older version is installed."""
    try:
        installed = metadata.version(package)
    except metadata.PackageNotFoundError:
        return  # It may be bundled with no metadata. If it is missing, its own import says so.
    oldest = OLDEST[package]
    if _release(installed) < _release(oldest):
        raise ImportError(f"memcli needs {package} {oldest} or later, and {installed} is installed; upgrade it")


def _release(version: str) -> list[int]:
    numbers = [int(number) for number in re.findall(r"\d+", version)]
    return [*numbers, 0, 0][:3]
