"""Self-contained pages. They load nothing, and credentials are taken out of all the text that they show."""

from memcli.render.html.pages import inspect_page, prune_page

__all__ = ["inspect_page", "prune_page"]
