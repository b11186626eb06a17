"""Search by meaning, with a sentence-embedding model in ONNX form. Needs the `semantic` extra."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from memcli.errors import UsageError
from memcli.memory.database import batches, storable, transaction
from memcli.memory.search.files import Tracker
from memcli.memory.search.index import Index
from memcli.memory.search.query import STOP_WORDS
from memcli.memory.search.ranking import Found, kind_weight
from memcli.memory.search.words import runs

try:
    import numpy as np
    import onnxruntime
    from numpy.typing import NDArray
    from tokenizers import Padding, Tokenizer, Truncation
except ImportError as error:
    raise UsageError(f"semantic search needs {error.name}; install memcli with its `semantic` extra") from error

_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
_BATCH = 16
_UNRELATED = 0.1
"""The similarity below which a passage that shares no word with the query is not a hit."""
_WORDS_SHARE = 0.5
_FRAME_SHARE = 0.3
"""How much of a likeness to a question's small words is discounted. "Where do we" resembles any "We do"."""


class Embedder:
    """Mean-pooled, unit-length sentence vectors."""

    def __init__(self, folder: Path) -> None:
        model = next((folder / name for name in _MODEL_FILES if (folder / name).is_file()), None)
        if model is None or not (folder / "tokenizer.json").is_file():
            raise UsageError(f"{folder}: a model needs tokenizer.json, and {' or '.join(_MODEL_FILES)}")
        self.identity = f"{model.resolve()} {model.stat().st_mtime_ns}"
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
            self._session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a narrower base for its errors.
            raise UsageError(f"{folder}: cannot load the model: {error}") from error

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(_MOST_TOKENS))
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        inputs = {name: np.array([getattr(e, field) for e in encoded], np.int64) for name, field in fields.items()}
        states = self._session.run(None, {own.name: inputs[own.name] for own in self._session.get_inputs()})[0]
        sums = (states * inputs["attention_mask"][..., None]).sum(axis=1) if states.ndim == 3 else states
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


@cache
def load_embedder(model: str) -> Embedder:
    """`model` is a folder, or the name of a model on the Hugging Face hub, which is downloaded once."""
    return Embedder(Path(model) if Path(model).is_dir() else _from_hub(model))


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        for file in (_MODEL_FILES[0], "tokenizer.json"):
            cached = try_to_load_from_cache(name, file)
            path = cached if isinstance(cached, str) else hf_hub_download(name, file)
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"{name!r} is not a folder, and cannot be downloaded as a model: {cause}") from error
    return Path(path).parent


def by_meaning(
    indexes: Sequence[Index],
    query: str,
    model: str,
    everything: list[Found],
    by_words: list[Found],
    track: Tracker | None,
) -> list[Found]:
    """Adds the similarity of meaning to the score by words, each as a share of its best."""
    if not everything:
        return []
    embedder = load_embedder(model)
    vectors = [
        vector
        for area, own in groupby(everything, key=lambda item: item.area)
        for vector in _vectors(indexes[area], list(own), embedder, track)
    ]
    matrix = np.frombuffer(b"".join(vectors), np.float16).reshape(len(vectors), -1)
    similarities, likenesses = _compared(matrix, storable(query), embedder)
    closest = max(*likenesses, _UNRELATED)
    best = max((item.score for item in by_words), default=1)
    word_shares = {(item.area, item.id): item.score / best for item in by_words}
    found = []
    for item, similarity, likeness in zip(everything, similarities, likenesses, strict=True):
        words = word_shares.get((item.area, item.id), 0)
        if words or similarity >= _UNRELATED:
            meaning = max(likeness, 0) / closest * kind_weight(item.passage)
            found.append(item._replace(score=_WORDS_SHARE * words + (1 - _WORDS_SHARE) * meaning))
    return found


def _compared(matrix: NDArray[np.float16], query: str, embedder: Embedder) -> tuple[list[float], list[float]]:
    """Each passage's similarity to the query, and the same with less credit for the query's small words."""
    words = runs(query.lower())
    frame = [word for word in words if word in STOP_WORDS]
    if 0 < len(frame) < len(words):
        of_query, of_frame = embedder.embed([query, " ".join(frame)])
        of_subject = of_query - _FRAME_SHARE * of_frame
    else:
        of_query = of_subject = embedder.embed([query])[0]
    return (matrix @ of_query).tolist(), (matrix @ of_subject).tolist()


def _vectors(index: Index, items: list[Found], embedder: Embedder, track: Tracker | None) -> list[bytes]:
    known = dict(index.db.execute("SELECT id, vector FROM vectors WHERE model = ?", (embedder.identity,)))
    # A batch is padded to its longest text, so texts of like length go together.
    missing = sorted((item for item in items if item.id not in known), key=lambda item: len(item.passage.text))
    pending = list(batches(missing, _BATCH))
    tracked = track(pending, "Embedding") if track and pending else pending
    for batch in tracked:
        vectors = embedder.embed([item.passage.searched for item in batch]).astype(np.float16)
        known.update((item.id, vector.tobytes()) for item, vector in zip(batch, vectors, strict=True))
        with transaction(index.db):
            # Another process may have replaced a passage meanwhile.
            sql = "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ? AND text = ?"
            rows = [(embedder.identity, known[item.id], item.id, item.passage.text) for item in batch]
            index.db.executemany(sql, rows)
    return [known[item.id] for item in items]
