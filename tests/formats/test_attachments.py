"""Attached files, and the other parts that are neither text nor calls. All inputs are invented."""

import base64

import pytest

import memcli
from memcli.editing.conversion import convert
from tests.clients.logs import text
from tests.formats.reading import faults, said, transcript_of
from tests.support import assistant, run, user, write

TABLE = "".join(f"crate {number} weighs {number * 13} kg, café?\n" for number in range(300))
DATA = base64.b64encode(TABLE.encode()).decode()
URL = f"data:text/csv;base64,{DATA}"
PYDANTIC = {"kind": "binary", "media_type": "text/csv", "data": base64.urlsafe_b64encode(TABLE.encode()).decode()}


def media_of(record, name):
    (part,) = (part for m in transcript_of([record], format=name).messages for part in m.parts if part.kind == "media")
    return part


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("bedrock", user([{"document": {"format": "txt", "name": "image list", "source": {"bytes": DATA}}}])),
        ("bedrock", user([{"document": {"format": "md", "name": "a", "source": {"text": TABLE}}}])),
        ("anthropic", user([{"type": "document", "source": {"type": "content", "content": [text(TABLE)]}}])),
        ("openai-chat", user([{"type": "file", "file": {"filename": "a.csv", "file_data": URL}}])),
        ("openai-responses", user([{"type": "input_file", "filename": "a.csv", "file_data": URL}])),
        ("google-genai", {"role": "user", "parts": [{"inlineData": {"mimeType": "text/csv", "data": DATA}}]}),
        ("vercel-ai", user([{"type": "file", "mediaType": "text/csv", "data": DATA}])),
        ("vercel-ai", user([{"type": "file", "mediaType": "text/csv", "data": text(TABLE)}])),
        ("vercel-ui", {"role": "user", "parts": [text("See."), {"type": "file", "mediaType": "text/csv", "url": URL}]}),
        ("pydantic-ai", {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": [PYDANTIC]}]}),
        ("llamaindex", {"role": "user", "blocks": [{"block_type": "document", "data": DATA}]}),
        ("langchain", {"type": "human", "content": [{"type": "text-plain", "base64": DATA}]}),
    ],
)
def test_an_attached_text_counts_as_its_text(name, record):
    part = media_of(record, name)
    assert (part.text, part.media_tokens) == (TABLE, 0)


@pytest.mark.parametrize(
    "block",
    [
        {"type": "file", "mediaType": "image/svg+xml", "data": DATA},
        {"type": "file", "mediaType": "application/zip", "data": base64.b64encode(b"PK\x03\x04" * 99).decode()},
        {"type": "file", "mediaType": "text/csv", "data": "https://example.org/a.csv"},
        {"type": "file", "mediaType": "text/csv", "data": DATA[:-3]},
    ],
)
def test_anything_else_is_priced_as_media(block):
    part = media_of(user([block]), "vercel-ai")
    assert (part.text, part.media_tokens) == ("", 1600)


def requests_in(data):
    return [message.prose for message in transcript_of(data).messages if message.kind == "task"]


def with_attachment():
    attached = user([text("Add these."), {"type": "file", "file": {"file_data": URL}}])
    return [user("Hello."), assistant("Yes?"), attached, assistant("Added."), user("Thanks.")]


@pytest.mark.parametrize("target", ["steps", "openai-chat", "anthropic"])
def test_a_converted_attachment_is_not_the_users_words(target):
    data = convert(transcript_of(with_attachment()), target).data
    assert (requests_in(data), b"crate 299" in data) == (["Hello.", "Add these.", "Thanks."], True)


@pytest.mark.parametrize("target", [(), ("--to", "steps")])
def test_redaction_reaches_into_an_attached_text(target):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    data = base64.b64encode(f"The token is {token} for now.".encode()).decode()
    path = write([user([{"type": "file", "file": {"file_data": f"data:text/plain;base64,{data}"}}]), assistant("Yes.")])
    run("prune", path, "--redact", "--strategy", "no-pruning", *target, "-o", "out.jsonl")
    assert memcli.load("out.jsonl").messages[0].text.startswith("The token is [redacted ")


@pytest.mark.parametrize("budget", ["60%", "20%"])
def test_an_excerpt_of_an_attachment_is_not_the_users_words(budget):
    data = memcli.prune(memcli.load(write(with_attachment())), budget=budget).data
    assert "crate" not in "".join(requests_in(data))


@pytest.mark.parametrize(
    "block",
    [{"type": "custom", "kind": "acme.note"}, {"type": "reasoning-file", "mediaType": "image/png", "data": "A"}],
)
def test_the_parts_of_ai_sdk_7_are_known(block):
    model_messages = transcript_of([user("Go."), assistant([block, text("Gone.")])])
    ui_messages = transcript_of([{"role": "assistant", "parts": [block, text("Gone.")]}])
    assert [(one.format, faults(one)) for one in (model_messages, ui_messages)] == [
        ("vercel-ai", []),
        ("vercel-ui", []),
    ]


def test_a_steering_message_is_the_users_and_a_marked_summary_is_not():
    steering = {"type": "steering-message", "id": "s", "parts": [text("Faster.")]}
    transcript = transcript_of([{"role": "assistant", "parts": [text("One."), steering, text("Two.")]}])
    assert said(transcript) == [("reply", "One."), ("task", "Faster."), ("reply", "Two.")]
    summary = user("So far.") | {"summary": True, "providerOptions": {}}
    assert said(transcript_of([summary, user("Go on.")])) == [("summary", "So far."), ("task", "Go on.")]


@pytest.mark.parametrize("key", ["audioTranscription", "audio_transcription"])
def test_a_gemini_transcription_is_what_was_said(key):
    parts = [{"text": "Listen."}, {key: {"text": "Count."}}, {key: {"finished": True}}, {"partMetadata": {"a": 1}}]
    transcript = transcript_of([{"role": "user", "parts": parts}])
    assert (transcript.messages[0].prose, faults(transcript)) == ("Listen.\nCount.", [])
