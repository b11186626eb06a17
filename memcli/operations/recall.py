"""One search over facts, archived cuts, transcripts and text documents."""

import os
import shlex
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

from memcli.errors import UsageError
from memcli.memory.facts import table
from memcli.memory.facts.fact import BY_AGENT, KINDS
from memcli.memory.search import ranking
from memcli.memory.search.files import Tracker
from memcli.memory.search.folder import using_indexes
from memcli.memory.search.index import Filter, Index
from memcli.memory.search.open_turns import open_turns
from memcli.memory.search.passages import Passage, speaker_label
from memcli.memory.search.query import Query, parse_query
from memcli.memory.search.sequel import LABEL, with_sequels
from memcli.memory.search.words import spans_of
from memcli.memory.store import Location, Store
from memcli.operations.indexing import Backlog, Reach, catch_up
from memcli.operations.search_areas import SearchArea, area_of_paths, areas_of_store
from memcli.system.periods import period
from memcli.system.quantities import parse_tokens

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

Scorer = Callable[[str, str], float]
"""Gets the query and a passage's text. Higher is better, and zero or less is not a hit."""
StrPath = str | os.PathLike[str]
Names = str | Sequence[str]
_ALL = Filter()
_MOST_NAMED, _WORD_CHARS = 8, 60


class Hit(NamedTuple):
    text: str
    """A fact, a message, or the passage of a long one that matched. After a message comes what came of it."""
    score: float
    source: str
    """The file that holds or held it. Empty for a fact that was remembered directly."""
    line: int | None
    ref: str | None
    """If pruning cut it, the reference that `memcli show` takes."""
    origin: str
    """One of fact, cut, transcript and document."""
    kind: str
    role: str | None
    tool: str | None
    timestamp: str | None
    """When it was said, or else when its file was last written."""
    scope: str | None
    fact_id: int | None
    key: str | None
    copies: int
    """How many passages with this text the search came across."""
    matches: tuple[tuple[int, int], ...]
    """The start and end in `text` of each word that matched."""

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    def to_prompt(self) -> str:
        """The text under a line that says where it is from. A budget counts this form."""
        place = f"{self.source}:{self.line}" if self.source and self.line else self.source
        labels = (self.key, (self.timestamp or "")[:10], opener(self) or place, self.ref and f"memcli show {self.ref}")
        return f"[{', '.join(filter(None, (self.label, *labels)))}]\n{self.text}\n"

    @property
    def label(self) -> str:
        """Who said it, or what it is."""
        if self.origin == "fact":
            return ("the agent's note" if self.source == BY_AGENT else self.kind) + f" #{self.fact_id}"
        return speaker_label(self.role or "", self.kind, self.tool or "")


class Answer(NamedTuple):
    hits: list[Hit]
    missing: list[str]
    """The query's telling words that occur nowhere."""
    respelt: dict[str, str]
    """Those that were taken for typos, each with the word that the hits have in its place."""
    is_guess: bool
    """Whether the hits have no other telling word."""
    backlog: Backlog

    @property
    def notices(self) -> list[str]:
        """What a reader must know to judge the hits."""
        notices = [self.backlog.notice]
        nowhere = "Not in what is indexed so far" if self.backlog.notice else "Occurs nowhere"
        if self.missing:
            notices.append(f"{nowhere}: {_quoted(self.missing)}.")
        notices += (f'{nowhere}: "{typed}". It was taken for "{found}".' for typed, found in self.respelt.items())
        return list(filter(None, notices))


def _quoted(words: list[str]) -> str:
    rest = f" and {len(words) - _MOST_NAMED} more" if len(words) > _MOST_NAMED else ""
    return ", ".join(f'"{word[:_WORD_CHARS]}"' for word in words[:_MOST_NAMED]) + rest


def opener(hit: Hit, source: str | None = None) -> str:
    """The command that shows a hit in a transcript with its neighbours. `source` is another name for its file."""
    if hit.origin != "transcript" or hit.source == "-":
        return ""
    return f"memcli show {shlex.quote(f'{source or hit.source}:{hit.line}')} --context 3"


def recall(
    query: str,
    paths: StrPath | Sequence[StrPath] = (),
    top_k: int = 10,
    *,
    role: str | Sequence[str] = (),
    kind: str | Sequence[str] = (),
    tool: str | Sequence[str] = (),
    tag: str | Sequence[str] = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    scope: str | None = None,
    all_scopes: bool = False,
    budget: int | str | None = None,
    semantic: bool | StrPath = False,
    scorer: Scorer | None = None,
    progress: Tracker | None = None,
    store: Location | None = None,
) -> list[Hit]:
    """The best `top_k` hits for `query`, best first.

    With `paths` (files, folders or session ids) only those are searched. Otherwise the scope's facts, cuts and added
    files are, with the transcripts that belong to the current project. `budget` limits the tokens of all hits as
    `Hit.to_prompt` gives them. `semantic` adds search by meaning: True, a hub name or a model's folder.
    `scorer` replaces the ranking, and is called once for every passage.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    names = [os.fspath(path) for path in paths]
    return search(
        query, Store.default(scope, store), top_k, local=not scope, paths=names, all_scopes=all_scopes,
        allowed=filter_of(role, kind, tool, tag, since, until), budget=budget, semantic=semantic, scorer=scorer,
        progress=progress,
    ).hits  # fmt: skip


def search(
    query: str,
    store: Store,
    top_k: int = 10,
    *,
    local: bool,
    paths: Sequence[str] = (),
    all_scopes: bool = False,
    allowed: Filter = _ALL,
    budget: int | str | None = None,
    semantic: bool | StrPath = False,
    scorer: Scorer | None = None,
    progress: Tracker | None = None,
    patience: float | None = None,
) -> Answer:
    """`recall` in a given store. `local` adds the current project's transcripts, if the store's scope is that project.

    Without `paths` and `all_scopes`, a named scope never finds anything of another.
    With `patience`, it answers after indexing for that many seconds. `paths` are always read whole.
    """
    if sum(map(bool, (paths, not local, all_scopes))) > 1:
        raise UsageError("search paths, one scope or all scopes, not several of these at once")
    if top_k < 1:
        raise UsageError("the number of hits must be at least 1")
    if scorer and semantic:
        raise UsageError("a scorer replaces the ranking, so it cannot be combined with semantic search")
    limit = None if budget is None else parse_tokens(budget)
    areas = [area_of_paths(paths)] if paths else areas_of_store(store, local=local, everywhere=all_scopes)

    def answer_in(indexes: list[Index]) -> Answer:
        backlog = catch_up(store, Reach(local, all_scopes), areas, indexes, None if paths else patience, progress)
        outdated, asking = _outdated_facts(store, areas), open_turns(indexes)

        def accept(passage: Passage) -> bool:
            return passage.fact not in outdated and passage not in asking.passages

        parsed = parse_query(query, indexes, asking.counts)
        if scorer:
            scored = (
                f._replace(score=float(scorer(query, f.passage.text)))
                for f in ranking.every_passage(indexes, allowed, accept)
            )
            found = [item for item in scored if item.score > 0]
        else:
            found = ranking.by_words(indexes, parsed, allowed, accept, top_k) if parsed.searched else []
        if semantic and query.strip():
            from memcli.memory.search.semantic import by_meaning

            model = DEFAULT_MODEL if semantic is True else os.fspath(semantic)
            everything = list(ranking.every_passage(indexes, allowed, accept))
            found = by_meaning(indexes, query, model, everything, found, progress)
        files = {at: indexes[at] for at, area in enumerate(areas) if area.files and not scorer}
        best = with_sequels(files, ranking.best_first(found), parsed, allowed, top_k)
        hits = [_hit(item, areas[item.area], indexes[item.area], parsed.terms) for item in best]
        hits = hits if limit is None else _within(hits, limit)
        respelt = _respellings(parsed, hits)
        missing = parsed.missing + [word for word in parsed.respelt if word not in respelt]
        return Answer(hits, missing, respelt, parsed.is_guess, backlog)

    return using_indexes(store, [area.name for area in areas], answer_in)


def filter_of(
    role: Names = (),
    kind: Names = (),
    tool: Names = (),
    tag: Names = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
) -> Filter:
    roles, kinds, tools, tags = ((own,) if isinstance(own, str) else tuple(own) for own in (role, kind, tool, tag))
    if roles or kinds:
        from memcli.model import Kind, Role

        known_kinds = {*get_args(Kind), *KINDS, "document"} - {"tools"}
        for noun, names, known in (("role", roles, set(get_args(Role))), ("kind", kinds, known_kinds)):
            for name in {name.lower() for name in names} - known:
                raise UsageError(f"unknown {noun} {name!r}; the {noun}s are {', '.join(sorted(known))}")
    return Filter(roles, kinds, tools, tags, *period(since, until, UTC))


def _respellings(query: Query, hits: list[Hit]) -> dict[str, str]:
    found: dict[str, str] = {}
    for typed, forms in query.respelt.items():
        for hit in hits:
            for start, end in spans_of(hit.text, forms):
                found.setdefault(typed, hit.text[start:end])
    return found


def _outdated_facts(store: Store, areas: list[SearchArea]) -> set[int]:
    scopes = [area.name.owner for area in areas if area.name.content == "facts"]
    if not scopes:
        return set()
    with store.open() as db:
        return {fact for scope in scopes for fact in table.outdated(db, scope)}


def _hit(found: ranking.Found, area: SearchArea, index: Index, terms: set[str]) -> Hit:
    passage = found.passage
    in_file = "document" if passage.kind == "document" else "transcript"
    origin = {"facts": "fact", "cuts": "cut"}.get(area.name.content, in_file)
    return Hit(
        text=passage.text,
        score=round(found.score, 4),
        source=os.fsdecode(index.source_name(found.id)) if origin == in_file else passage.source,
        line=passage.line or None,
        ref=passage.ref or None,
        origin=origin,
        kind=passage.kind,
        role=passage.role or None,
        tool=passage.tool or None,
        timestamp=passage.timestamp or None,
        scope=area.scope,
        fact_id=passage.fact or None,
        key=passage.key or None,
        copies=found.copies,
        matches=tuple(spans_of(LABEL.sub(lambda label: " " * len(label[0]), passage.text), terms)),
    )


def _within(hits: list[Hit], budget: int) -> list[Hit]:
    """The best hits that fit. One that is too long is narrowed to where it matches, if that is enough."""
    from memcli.analysis.tokens import Tokens

    tokens, kept = Tokens(), []
    for hit in hits:
        for form in (hit, *(_narrowed(hit, chars) for chars in (400, 150))):
            cost = tokens.of_text(form.to_prompt() + "\n")
            if cost <= budget:
                kept.append(form)
                budget -= cost
                break
    return kept


def _narrowed(hit: Hit, chars: int) -> Hit:
    from memcli.memory.search.passages import excerpt

    text, matches = excerpt(hit.text, hit.matches, chars)
    return hit._replace(text=text, matches=matches)
