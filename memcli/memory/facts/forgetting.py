"""Taking a text off the disk, and out of every later brief."""

from collections.abc import Collection

from memcli.errors import NotFoundError, UsageError
from memcli.memory import memos
from memcli.memory.database import Connection, retried
from memcli.memory.facts import table
from memcli.memory.facts.fact import BY_SUMMARIZER, Fact, author_of, fingerprint, plain
from memcli.memory.facts.forgotten import is_phrase, repeats, without
from memcli.memory.facts.history import History
from memcli.memory.facts.marked import sentences_of
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.following import follow
from memcli.memory.revisions import revise
from memcli.memory.store import Store


def forget(store: Store, name: str) -> list[Fact]:
    """`name` is a key, an id or a text. Returns the facts that went, which are none if only a session quoted it."""
    erased = _remove(store, name)
    with store.open(write=True) as db:
        db.scrub()
    follow(store)
    return erased


@retried
def _remove(store: Store, name: str) -> list[Fact]:
    scopes, history = scopes_of(store), History(store)
    with writing(store, scopes, removes=True) as db:
        named = table.lineage(db, scopes, name)
        texts = [name] if is_phrase(name) and not named else []
        erased = table.erase(db, named or _saying(db, scopes, name))
        texts += (text for fact in erased for text in _texts_of(fact))
        erased += table.erase(db, _repeating(db, scopes, texts))
        sessions = history.changed_by(lambda quoted: without(quoted, _likely(texts, quoted)))
        if not erased:
            _refuse_a_models_wording(db, scopes, texts)
        if not (erased or sessions):
            raise NotFoundError(f"no fact has the key, id or text {name!r} in {store.scope}")
        table.add_forgotten(db, scopes[0], map(fingerprint, [*texts, *(fact.text for fact in erased)]))
        table.note_change(db)
        for scope in scopes:
            memos.remove_kind(db, scope, "notice")
        history.rewrite(sessions)
        if store.server:
            revise(db, "sessions", scopes[0])
    return erased


def _saying(db: Connection, scopes: table.Scopes, text: str) -> list[Fact]:
    """The facts with this very text, or else the one fact of the user's that contains it. Each with its history."""
    found = table.copies(db, scopes, text)
    if not found and is_phrase(text):
        found = [fact for fact in _holding(db, scopes, [text]) if author_of(fact) == "user"]
        if len({fact.key or fact.id for fact in found}) > 1:
            listed = ", ".join(f"#{fact.id}" for fact in found)
            raise UsageError(f"{text!r} is part of several facts that you stored ({listed}); forget each by its id")
    with_history = []
    for fact in found:
        with_history += table.lineage(db, scopes, fact.key) if fact.key else [fact]
    return with_history


def _refuse_a_models_wording(db: Connection, scopes: table.Scopes, texts: Collection[str]) -> None:
    """Raises if the words are a model's summary of some facts. Removing the words would leave those facts."""
    for summary in table.within(db, scopes, "source = ?", BY_SUMMARIZER):
        if _likely(texts, summary.text):
            listed = ", ".join(f"#{fact.id}" for fact in table.originals(db, summary.id))
            raise UsageError(f"only a model's summary of {listed} has these words; forget the fact itself by its id")


def _texts_of(fact: Fact) -> list[str]:
    """A fact's text, and each of its sentences, since a session's quotation may hold only one of them."""
    sentences = (sentence for line in fact.text.splitlines() for sentence in sentences_of(line))
    return [fact.text, *filter(is_phrase, sentences)]


def _repeating(db: Connection, scopes: table.Scopes, texts: Collection[str]) -> list[Fact]:
    """The facts that go along with these texts. A fact that the user stored goes only when it is named itself."""
    return [fact for fact in _holding(db, scopes, texts) if author_of(fact) != "user"]


def _holding(db: Connection, scopes: table.Scopes, texts: Collection[str]) -> list[Fact]:
    """The facts that contain one of the texts. Summaries are left out, as they change with their originals."""
    summaries = table.summary_ids(db, scopes)
    facts = (fact for fact in table.within(db, scopes) if fact.id not in summaries)
    return [fact for fact in facts if repeats(fact.text, _likely(texts, fact.text))]


def _likely(texts: Collection[str], holder: str) -> set[bytes]:
    """The fingerprints of the texts that may be in `holder`. A search by fingerprint is slow, so this narrows it."""
    letters = plain(holder)
    return {fingerprint(text) for text in texts if plain(text) in letters}
