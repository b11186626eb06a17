"""A running client's history as a transcript, with the settings that apply to it."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

from memcli.clients.base import LiveHistory
from memcli.clients.table import client_named
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import compact_bytes
from memcli.live.hook_event import HookEvent
from memcli.memory.pins import pins_of
from memcli.memory.store import Store
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import choose_strategies
from memcli.reading import FileTranscript, read_one
from memcli.system.quantities import parse_count
from memcli.system.settings import setting


class RunningSession(NamedTuple):
    history: LiveHistory
    transcript: FileTranscript
    settings: PruneSettings

    @classmethod
    def of(cls, event: HookEvent, store: Store) -> Self:
        client = client_named(event.client)
        history: LiveHistory = import_module(f"{type(client).__module__}.history").HISTORY(event.history, event.request)
        data = b"".join(compact_bytes(record) + b"\n" for record in history.records())
        transcript = read_one(Source.of_bytes(data, f"{client.title} session {event.session_id}"), client.name)
        # The model decides whether the thinking of an open tool loop stays.
        transcript = replace(transcript, session=transcript.session._replace(model=event.model))
        texts = [*pins_of(event.session_id, store), *history.needed_texts()]
        settings = project_settings(event.cwd, store)
        settings = replace(settings, pins=[*settings.pins, *map(re.escape, texts)], tool_prefix=client.tool_prefix)
        return cls(history, transcript, settings)


def project_settings(folder: Path, store: Store) -> PruneSettings:
    return PruneSettings(
        store=store,
        strategies=choose_strategies(setting("strategy", folder) or "balanced"),
        pins=setting("pin", folder) or (),
        keep_first=parse_count(setting("keep_first", folder) or "0", "keep_first"),
        keep_last=parse_count(setting("keep_last", folder) or "1", "keep_last"),
        retrieval="tools",
    )
