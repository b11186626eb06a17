"""Decides the dependencies when memcli is built, because no environment marker tells musl from glibc."""

import platform
import sys

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        has_musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
        metadata["dependencies"] = self.config["dependencies"] + ([] if has_musl else self.config["unless-musl"])
