import codecs
import gzip
import json
import re

import pytest

from memcli.editing.patch import patch
from memcli.errors import InputError
from memcli.reading import load, load_all
from tests.formats.reading import SAMPLE_FILES, faults, kinds, said, transcript_of
from tests.support import assistant, jsonl, run, user, write

CHAT = [user("one"), assistant("two"), user("three")]


def indented(data):
    values = [json.loads(data)] if data.startswith((b"{\n", b"[")) else map(json.loads, data.splitlines())
    return "\n".join(json.dumps(value, indent="\t") for value in values).encode()


SAVED_AS = {
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank-lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "no-final-newline": bytes.rstrip,
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress,
    "indented": indented,
    "comment": lambda data: b"// exported by hand\n" + data,
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_the_way_a_file_was_saved_changes_nothing(sample, form):
    clean, untidy = load(sample), transcript_of(SAVED_AS[form](sample.read_bytes()))
    assert (untidy.format, said(untidy), faults(untidy)) == (clean.format, said(clean), [])
    assert [request[1:] for request in untidy.requests] == [request[1:] for request in clean.requests]


@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_roles_in_another_letter_case(sample):
    role = rb'("(?:role|from|source)": ?|^    "type": |^{"type": (?="\w+", "t))("\w+")'
    data = re.sub(role, lambda match: match[1] + match[2].upper(), sample.read_bytes(), flags=re.MULTILINE)
    assert said(transcript_of(data)) == said(load(sample))


@pytest.mark.parametrize(
    "data",
    [
        jsonl(CHAT),
        json.dumps(CHAT).encode(),
        json.dumps({"model": "m", "data": [1], "messages": CHAT}, indent=0).encode(),
        b'{"messages": [\n' + b",\n".join(jsonl(CHAT).splitlines()) + b"\n]}",
        json.dumps({"custom_id": "1", "body": {"messages": CHAT}}).encode(),
        json.dumps({"uuid": "1", "role": "pirate", "messages": CHAT}).encode(),
    ],
)
def test_containers_read_and_patch_alike(data):
    transcript = transcript_of(data)
    assert [text for _, text in said(transcript)] == ["one", "two", "three"]
    assert said(transcript_of(b"".join(patch(transcript, transcript.messages[1:]).chunks()))) == said(transcript)[1:]


@pytest.mark.parametrize("bad", [b'{"role": "user", "cont', b"[INFO] starting", b"42", b'{"a": "\xff"}', b'ent": "x"}'])
@pytest.mark.parametrize("line", [1, 2, 4])
def test_an_unreadable_line_is_reported_and_carried_through(bad, line):
    lines = jsonl(CHAT).splitlines()
    lines.insert(line - 1, bad)
    transcript = transcript_of(b"\n".join(lines))
    assert (len(transcript.messages), faults(transcript)) == (3, [("unreadable-line", line)])
    assert bad in b"".join(patch(transcript, transcript.messages[::2]).chunks()).splitlines()
    with pytest.raises(InputError, match=f"t.jsonl:{line}: unreadable line"):
        transcript_of(b"\n".join(lines), strict=True)


@pytest.mark.parametrize(
    ("between", "fault"), [(b"", "joined-records"), (b'\n{"role": "user", "content": "to', "unreadable-line")]
)
def test_no_whole_record_on_a_damaged_line_is_lost(between, fault):
    first, second, third = jsonl(CHAT).splitlines()
    transcript = transcript_of(first + between + second + b"\n" + third)
    assert len(transcript.messages) == 3
    assert [code for code, _ in faults(transcript)] == [fault]


def test_a_message_with_an_unknown_role_is_not_passed_over_in_silence():
    assert faults(transcript_of([*CHAT, {"role": "narrator", "content": "x"}])) == [("unreadable-line", 4)]


def test_values_that_strict_parsers_refuse_survive_an_edit():
    odd = b'"score": NaN, "n": 123456789012345678901234567890, "half": "\\ud83d"'
    blocks = b'[{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]'
    transcript = transcript_of(jsonl([user("go")]) + b'{"role": "assistant", "content": ' + blocks + b", " + odd + b"}")
    task, reply = transcript.messages
    shorter = type(reply)(reply.role, reply.kind, reply.parts[:1], reply.line, reply.record)
    output = b"".join(patch(transcript, [task, shorter]).chunks())
    assert odd in output
    assert b'"b"' not in output


def test_only_the_newline_byte_ends_a_line():
    text = "a\u2028b\x85c"
    assert said(transcript_of(f'{{"role":"user","content":"{text}"}}\n'.encode() * 2)) == [("task", text)] * 2


def test_a_dataset_is_read_row_by_row_and_a_bad_row_names_its_line():
    rows = [{"id": n, "messages": [user(f"row {n}")]} for n in range(2)]
    transcripts = load_all(write(gzip.compress(jsonl(rows) + b"\n{torn\n"), "rows.jsonl.gz"))
    for number in range(2):
        row = next(transcripts)
        assert (said(row), row.messages[0].line) == ([("task", f"row {number}")], number + 1)
        assert row.document.envelope == {"id": number}
    with pytest.raises(InputError, match=r"rows.jsonl.gz:4: not valid JSON"):
        next(transcripts)


@pytest.mark.parametrize("data", [jsonl([CHAT, CHAT]), json.dumps([{"messages": CHAT}] * 2, indent=2).encode()])
def test_datasets_of_bare_lists_and_in_one_array(data):
    assert [kinds(transcript) for transcript in load_all(write(data))] == [["task", "reply", "task"]] * 2
    with pytest.raises(InputError, match="several conversations"):
        load("t.jsonl")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "binary"),
        (b"\x7fELF\x02\x01\x01\0" * 50, "binary"),
        (b"Dear diary,\ntoday I pruned.\n", "not JSON"),
        (b'{"name": "a package"}', "not a transcript in a known format"),
        (b"[]", "holds no messages"),
        (b'[\n{"role": "user", "content": "a"},\n{"role": "us', r":3: not valid JSON \(it is cut short\)"),
        (b'[\n{"role": "user", "content": "a"},\n{"role": "user", "content": "\xe9"}]', ":3: not UTF-8"),
        (gzip.compress(jsonl(CHAT), mtime=0)[:-12], "damaged gzip"),
    ],
)
def test_what_is_no_transcript_gets_its_cause(data, cause):
    if data is not None:
        write(data)
    with pytest.raises(InputError, match=f"^t.jsonl.*{cause}"):
        load("t.jsonl")


@pytest.mark.parametrize("command", ["inspect", "prune"])
def test_the_command_gives_that_cause_on_one_line(command):
    done = run(command, write(b"PK\3\4\0\0" * 100), status=2)
    assert (done.out, done.err) == ("", "error: t.jsonl: binary data, not a transcript\n")
