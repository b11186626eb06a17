import gzip
import json
import os
from pathlib import Path

from memcli.analysis.structure import structure_faults
from memcli.editing.redaction import redact
from memcli.jsonfile.source import Source
from memcli.reading import load
from tests.check.support import GITHUB, PASSWORD, calls, claude_code, tool_result, tool_use, words
from tests.support import assistant, jsonl, run, user, write

NOTE = "[redacted GitHub token]"


def redacted(data, name="t.jsonl"):
    source, count = redact(Source.open(write(data, name)))
    assert (source.name, source.path) == (name, Path(name))
    return b"".join(source.saved_chunks()), count


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": "c2lnbmVk"}


def conversation(first_thought="Look first.", result="nothing"):
    return [
        user("Find the token."),
        assistant([thinking(first_thought), tool_use("a", "Bash", {"command": "env"})]),
        user([tool_result("a", result)]),
        assistant([thinking("Say so."), {"type": "text", "text": "Done."}]),
    ]


def thoughts(data):
    return [part.text for message in load(write(data, "out.jsonl")).messages for part in message.parts if part.signed]


def test_a_clean_file_is_not_touched():
    source = Source.open(write(conversation()))
    assert redact(source) == (source, 0)


def test_every_copy_goes_and_every_other_byte_stays():
    records = [user(f"use {GITHUB}"), *calls(("Bash", {"command": f'login "{GITHUB}"'}, "ok"))]
    records[2]["bookkeeping"] = {"stdout": f"line\n{GITHUB}", "big": 10**30}
    data = jsonl(records).replace(b"\n", b"\r\n") + b'# \xff\n{"torn": "' + GITHUB.encode()
    assert redacted(data) == (data.replace(GITHUB.encode(), NOTE.encode()), 1)


def test_a_password_goes_from_places_that_do_not_give_it_away():
    data, count = redacted([user(f"Log in with {PASSWORD}"), assistant(f"Set DB_PASSWORD={PASSWORD}")])
    assert PASSWORD.encode() not in data
    assert count == 1


def test_a_folder_gives_its_count():
    Path("logs").mkdir()
    for name, text in {"a": f"{GITHUB} token={PASSWORD}", "b": GITHUB, "c": "Hello."}.items():
        write([user(text)], f"logs/{name}.jsonl")
    assert "3 secrets redacted in 2 of 3 files" in run("prune", "logs", "--redact", "--in-place").err


def test_compression_and_encoding_are_kept():
    text = json.dumps([user(GITHUB)], indent=2)
    data, _ = redacted(gzip.compress(text.encode("utf-16")), "t.json.gz")
    assert gzip.decompress(data) == text.replace(GITHUB, NOTE).encode("utf-16")


def test_thinking_after_a_credential_is_removed_since_its_signature_covers_it():
    data, _ = redacted(conversation(result=GITHUB))
    assert thoughts(data) == ["Look first."]


def test_thinking_that_holds_a_credential_is_removed_not_altered():
    data, _ = redacted(conversation(first_thought=f"It is {GITHUB}."))
    assert thoughts(data) == ["Say so."]
    assert b"redacted" not in data


def test_a_log_stays_linked_when_a_record_of_thinking_goes():
    log = claude_code(("user", "Go."), ("assistant", [thinking(GITHUB)]), ("assistant", "Done."), ("user", "Thanks."))
    transcript = load(write(redacted(log)[0], "out.jsonl"))
    assert [message.text for message in transcript.messages] == ["Go.", "Done.", "Thanks."]
    assert structure_faults(transcript) == []


def test_thinking_behind_a_compaction_loses_its_signature_with_its_text():
    data, _ = redacted(claude_code(("user", "Go."), ("assistant", [thinking(GITHUB)]), None, ("user", "Next.")))
    assert GITHUB.encode() not in data
    assert b"signature" not in data


def test_a_dataset_is_redacted_past_a_bad_entry():
    clean = jsonl([{"messages": conversation()}]) + b"not json\n"
    data, _ = redacted(clean + jsonl([{"messages": conversation(result=GITHUB)}]))
    assert data.startswith(clean)
    assert thoughts(data.removeprefix(clean)) == ["Look first."]
    assert GITHUB.encode() not in data


def test_prune_keeps_credentials_out_of_everything_that_it_writes():
    reads = [("Read", {"path": f"{number}.env"}, f"{GITHUB}\n{words(300 + number)}") for number in range(6)]
    path = write([user(f"The token is {GITHUB}."), *calls(*reads), assistant("Done.")])
    done = run("prune", path, "--redact", "-o", "out.jsonl", "--report", "report.json", "--html", "page.html")
    written = [Path("out.jsonl"), Path("report.json"), Path("page.html"), *Path(os.environ["MEMCLI_HOME"]).iterdir()]
    assert not any(GITHUB.encode() in file.read_bytes() for file in written if file.is_file())
    assert GITHUB not in done.err
    assert run("restore", "out.jsonl").data == path.read_bytes().replace(GITHUB.encode(), NOTE.encode())
