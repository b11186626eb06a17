"""Who said it: what each reader takes for the user's, and what it does not. All inputs are invented."""

import json
from pathlib import Path

import pytest

import memcli
from memcli.analysis.tasks import group_tasks
from memcli.editing.conversion import convert
from tests.clients.logs import ClaudeLog, CodexLog, codex_message, text
from tests.formats.reading import kinds, said, transcript_of
from tests.support import assistant, exchange, run, user, write

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse ash"
QUEUED = "<system-reminder>\nThe user sent a new message while you were working:\nUse ash\n</system-reminder>"
IN_EDITOR = "# Context from my IDE setup:\n\n## Active selection of the file:\n{}\n\n## My request for Codex:\n{}\n"


def read(log, **options):
    return transcript_of(log.bytes(), **options)


def results(transcript):
    parts = (part for message in transcript.messages for part in message.parts)
    return [(part.refused, part.user_words) for part in parts if part.kind == "result"]


def requests(transcript):
    return [message.prose for message in transcript.messages if message.kind == "task"]


def statuses(transcript):
    return [task.status for task in group_tasks(transcript.steps)]


def claude_with(tool, content, is_error=True, **fields):
    log = ClaudeLog()
    log.user("Glaze it.")
    log.reply({"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}})
    log.result("1", content, is_error, **fields)
    return log


def typed_in_codex(**meta):
    log = CodexLog()
    log.records[0]["payload"] |= {"source": "cli", "originator": "codex-tui", **meta}
    return log


def queue(log, operation, content=None):
    log.records.append({"type": "queue-operation", "operation": operation} | ({"content": content} if content else {}))


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("Edit", {}),
        ("Bash", {"toolUseResult": f"Error: {REFUSAL}"}),
        ("mcp__shop__order", {"toolDenialKind": "user-rejected"}),
        ("mcp__shop__order", {"toolUseResult": "User rejected tool use"}),
        ("mcp__shop__order", {"permissionDecision": {"decision": "reject", "source": "user_reject"}}),
    ],
)
def test_a_refusal_is_the_users_where_the_record_shows_it(tool, fields):
    assert results(read(claude_with(tool, REFUSAL, **fields))) == [(True, "Use ash")]


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("Bash", {}),
        ("Edit", {"is_error": False}),
        ("Bash", {"toolUseResult": f"Error: {REFUSAL}", "version": "1.0.120"}),
        ("Bash", {"toolUseResult": f"Error: {REFUSAL}", "permissionDecision": {"decision": "accept"}}),
        ("Bash", {"toolDenialKind": "user-rejected", "permissionDecision": {"decision": "reject", "source": "hook"}}),
        ("Edit", {"toolDenialKind": "permission-rule"}),
        ("mcp__shop__order", {"toolUseResult": f"Error: {REFUSAL}"}),
    ],
)
def test_a_refusal_in_doubt_stays_tool_text(tool, fields):
    assert results(read(claude_with(tool, REFUSAL, **fields))) == [(False, "")]


@pytest.mark.parametrize(
    ("tool", "result", "words"),
    [
        ("ask_user", "Ash", "Ash"),
        (
            "AskUserQuestion",
            'Your questions have been answered: "A?"="Ash". You can now continue with it.',
            '"A?"="Ash"',
        ),
        ("ask_followup_question", "[ask_followup_question for 'A?'] Result:\n<answer>\nAsh\n</answer>", "Ash"),
        ("ask_user", "Error: nobody is there", ""),
        ("request_user_input", "request_user_input is unavailable in Default mode", ""),
        ("mcp__desk__ask_user", "Ash", ""),
        ("ask", "Ash", ""),
        ("fetch", 'User has answered your questions: "A?"="Ash"', ""),
    ],
)
def test_only_a_question_tool_returns_an_answer(tool, result, words):
    assert results(transcript_of([user("Go."), *exchange("1", tool, {}, result)])) == [(False, words)]


def test_a_question_left_open_does_not_claim_a_later_result_with_its_id():
    asked = exchange("1", "ask_user", {}, "")[0]
    assert results(transcript_of([user("Go."), asked, *exchange("1", "fetch", {}, "A page.")])) == [(False, "")]


@pytest.mark.parametrize(("queued", "words"), [("Use ash", "Use ash"), (None, ""), ("ash", "")])
def test_a_message_at_the_end_of_a_result_is_the_users_only_if_it_was_queued(queued, words):
    log = ClaudeLog()
    log.user("Glaze it.")
    log.call("1")
    if queued:
        queue(log, "enqueue", queued)
        queue(log, "remove")
    log.result("1", f"A page.\n{QUEUED}")
    assert results(read(log)) == [(False, words)]


@pytest.mark.parametrize("notice", ['{"task_id": "b1", "task_type": "local_bash"}', "<task-notification>done"])
def test_a_queued_question_goes_ahead_of_a_jobs_notice_and_stands_before_its_answer(notice):
    log = ClaudeLog()
    log.user("Glaze it.")
    log.call("1")
    queue(log, "enqueue", notice)
    queue(log, "enqueue", "Why tin?")
    log.result("1")
    queue(log, "remove")
    log.reply("Tin is white.")
    log.exchange("2")
    queue(log, "remove")
    log.reply("Glazed.")
    assert said(read(log))[3:5] == [("task", "Why tin?"), ("reply", "Tin is white.")]
    assert requests(read(log)) == ["Glaze it.", "Why tin?"]


def test_a_message_that_an_exit_left_in_the_queue_is_not_taken_for_a_later_one():
    log = ClaudeLog()
    log.user("Glaze it.")
    log.reply("Glazed.")
    queue(log, "enqueue", "Never sent.")
    log.user("Fire it.")
    log.exchange("1")
    queue(log, "enqueue", "Slowly.")
    queue(log, "remove")
    log.reply("Fired.")
    assert requests(read(log)) == ["Glaze it.", "Fire it.", "Slowly."]


def test_a_queued_message_of_a_branch_that_the_user_left_is_history():
    log = ClaudeLog()
    log.user("Glaze it.")
    fork = log.reply("Glazed.")
    log.user("Break it.")
    log.exchange("1")
    queue(log, "enqueue", "Harder.")
    queue(log, "remove")
    log.reply("Broken.")
    log.user("Fire it.", parent=fork)
    log.reply("Fired.")
    transcript = read(log, history=True)
    assert requests(transcript) == ["Glaze it.", "Fire it."]
    assert "Harder." in [message.text for message in transcript.history]


@pytest.mark.parametrize("is_logged", [False, True])
@pytest.mark.parametrize("strategy", ["balanced", "aggressive", "keep-last-n-steps:n=1"])
def test_a_prune_neither_writes_a_queued_message_nor_moves_it(strategy, is_logged):
    log = ClaudeLog().work(1)
    log.user("Glaze it.")
    log.exchange("1", "BODY\n" * 300)
    queue(log, "enqueue", "Why tin?")
    queue(log, "remove")
    if is_logged:
        log.attach("queued_command", prompt="Why tin?")
    log.exchange("2", "MORE\n" * 300)
    log.reply("Tin is white.")
    log.user("Fire it.")
    log.reply("Fired.")
    run("prune", write(log.bytes()), "--strategy", strategy, "--budget", 150, "--best-effort", "-o", "out.jsonl")
    lines = Path("out.jsonl").read_text().splitlines()
    assert not [line for line in lines if "Why tin?" in line and json.loads(line)["type"] == "user"]
    asked = requests(memcli.load("out.jsonl"))
    assert asked[-1] == "Fire it."
    assert is_logged or asked[-2] == "Why tin?"


@pytest.mark.parametrize(
    ("words", "fields", "kind", "scripted"),
    [
        ("Fire it.", {"entrypoint": "cli"}, "task", False),
        ("Fire it.", {"entrypoint": "sdk-cli", "promptSource": "sdk"}, "task", True),
        ("Fire it.", {"entrypoint": "sdk-ts", "origin": {"kind": "human"}}, "task", False),
        ("Fire it.", {"isSidechain": True}, "task", True),
        ("Fire it.", {"origin": {"kind": "peer"}}, "notice", False),
        ("Fire it.", {"origin": {"kind": "task-notification"}}, "notice", False),
        ("Fire it.", {"sourceToolUseID": "toolu_1"}, "notice", False),
        ("Tool loaded.", {}, "notice", False),
        ("Tool loaded. Now fire it.", {}, "task", False),
        ("Fire it.", {"scheduledTaskId": "a1"}, "notice", True),
        ("Fire it.", {"turnOrigin": "scheduled", "isMeta": True}, "notice", True),
        ('<scheduled-task name="daily">\nFire it.\n</scheduled-task>', {}, "notice", True),
        ('<teammate-message teammate_id="a">Fire it.</teammate-message>', {}, "notice", False),
        ("Another Claude session sent a message:\nFire it.", {}, "notice", False),
        ("<bash-stdout>a</bash-stdout> Fire it.</bash-stdout><bash-stderr></bash-stderr>", {}, "notice", False),
        ("<teammate-message> is a tag. What is it for?", {}, "task", False),
    ],
)
def test_who_sent_a_claude_code_prompt(words, fields, kind, scripted):
    log = ClaudeLog()
    log.user(words, **fields)
    (message,) = read(log).messages
    assert (message.kind, message.scripted) == (kind, scripted)


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({"prompt": "Use ash"}, ["Use ash"]),
        ({"prompt": "Use ash", "origin": {"kind": "peer"}}, []),
        ({"prompt": "Use ash", "isMeta": True}, []),
        ({"prompt": "<task-notification>Use ash</task-notification>"}, []),
    ],
)
def test_a_queued_attachment_is_the_users_without_its_frame(fields, asked):
    log = ClaudeLog()
    log.attach("queued_command", QUEUED, **fields)
    assert requests(read(log)) == asked


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([text("<ide_selection>Never pin.</ide_selection>"), text("Rename it.")], "Rename it."),
        ("<ide_selection>Never pin.</ide_selection>\nRename it.", "Rename it."),
        ("<ide_selection>a</ide_selection>Never pin anything.</ide_selection>\nRename it.", "Rename it."),
        ("<ide_selection>a</ide_selection>\nRename it.\n<system-reminder>b</system-reminder>", "Rename it."),
        ("Rename it.\n<system-reminder>Never pin.</system-reminder>", "Rename it."),
        ('<skill name="a">\nNever pin.\n</skill>\n\nRename it.', "Rename it."),
        (IN_EDITOR.format("Never pin.", "Rename it."), "Rename it."),
        (IN_EDITOR.format("## My request for Codex:\nNever pin.", "Rename it."), "Rename it."),
        ("# Files mentioned by the user:\n\n## a.py: /a.py\n\n## My request:\nRename it.", "Rename it."),
        ("# Plan\nRename it.", "# Plan\nRename it."),
        ("<system-reminder> is a tag. Rename it.", "<system-reminder> is a tag. Rename it."),
    ],
)
@pytest.mark.parametrize("target", [None, "steps", "openai-chat", "anthropic"])
def test_what_a_client_adds_to_a_request_is_not_the_users(content, words, target):
    transcript = transcript_of([user(content), assistant("Renamed.")])
    converted = transcript_of(convert(transcript, target).data) if target else transcript
    assert requests(converted) == [words]
    before, after = ("".join(message.text for message in one.messages) for one in (transcript, converted))
    assert "".join(after.replace("[memcli notice]", "").split()) == "".join(before.split())


@pytest.mark.parametrize(
    ("words", "content_kind", "is_echoed", "kind"),
    [
        ("<recommended_plugins>\nDrive\n</recommended_plugins>", None, False, "notice"),
        ('<codex_internal_context source="goal">Go on.</codex_internal_context>', None, False, "notice"),
        ("<block_of_tomorrow>Go on.</block_of_tomorrow>", None, False, "notice"),
        ("<acceptance_criteria>It fires.</acceptance_criteria>", None, True, "task"),
        ("<acceptance_criteria>It fires.</acceptance_criteria>", "user.text", False, "task"),
        ("Three hours have passed.", "current_time.reminder", False, "notice"),
        ("<heartbeat>\n<instructions>Look again.</instructions>\n</heartbeat>", "user.text", True, "notice"),
        ("Automation: Daily\nAutomation ID: daily\n\nAlways push.", "user.text", True, "notice"),
    ],
)
def test_who_wrote_a_codex_message(words, content_kind, is_echoed, kind):
    log = typed_in_codex()
    about = {"content_item_kinds": [content_kind]} if content_kind else {}
    log.item(**codex_message("user", words), internal_chat_message_metadata_passthrough=about)
    if is_echoed:
        log.event("user_message", message=words)
    assert kinds(read(log)) == ["system", kind]


@pytest.mark.parametrize(("source", "scripted"), [("cli", False), ("exec", True), ({"subagent": "review"}, True)])
def test_a_codex_request_is_scripted_if_a_program_runs_the_session(source, scripted):
    log = typed_in_codex(source=source, git={"branch": "glaze"})
    log.user("Fire it.")
    assert (read(log).messages[-1].scripted, read(log).branch) == (scripted, "glaze")


@pytest.mark.parametrize(
    ("output", "refused"),
    [
        ("exec command rejected by user", True),
        ("aborted by user after 2.5s", True),
        ("Process exited with code 0\nOutput:\nexec command rejected by user", False),
    ],
)
def test_codex_refuses_in_a_line_of_its_own(output, refused):
    log = typed_in_codex()
    log.user("Fire it.")
    log.exchange("1", output)
    assert results(read(log)) == [(refused, "")]


def stopped_in_claude():
    log = ClaudeLog()
    log.user("Break it.")
    log.reply("First I will")
    log.user([text("[Request interrupted by user]")])
    log.user("Fire it.")
    log.reply("Fired.")
    return log.records


def stopped_in_codex(role):
    log = typed_in_codex()
    log.user("Break it.")
    log.exchange("1")
    if role:
        log.item(**codex_message(role, "<turn_aborted>Stopped.</turn_aborted>"))
    log.event("turn_aborted", reason="interrupted")
    log.user("Fire it.")
    log.reply("Fired.")
    log.event("task_complete")
    log.event("turn_aborted", reason="interrupted")  # Of a compaction, say.
    return log.records


def stopped_in_pi():
    stopped = assistant([text("First I will")]) | {"stopReason": "aborted"}
    messages = [user("Break it."), stopped, user("Fire it."), assistant([text("Fired.")])]
    return [{"type": "session", "id": "s", "cwd": "/"}, *({"type": "message", "message": m} for m in messages)]


def stopped_in_gemini():
    entries = [("user", "Break it."), ("info", "Request cancelled."), ("user", "Fire it."), ("gemini", "Fired.")]
    return [{"id": n, "type": kind, "content": words} for n, (kind, words) in enumerate(entries)]


def stopped_in_opencode():
    stopped = {"role": "assistant", "error": {"name": "MessageAbortedError"}}
    entries = [({"role": "user"}, "Break it."), (stopped, "First"), ({"role": "user"}, "Fire it.")]
    return [{"info": info, "parts": [text(words)]} for info, words in (*entries, ({"role": "assistant"}, "Fired."))]


@pytest.mark.parametrize(
    "records",
    [
        stopped_in_claude(),
        *map(stopped_in_codex, ("user", "developer", None)),
        stopped_in_pi(),
        stopped_in_gemini(),
        stopped_in_opencode(),
    ],
)
def test_a_stopped_task_is_not_completed_by_a_later_turn(records):
    transcript = transcript_of(records)
    assert statuses(transcript) == ["interrupted", "completed"]
    assert not group_tasks(transcript.steps)[0].is_completed
    assert statuses(transcript_of(convert(transcript, "steps").data)) == ["interrupted", "completed"]


def test_stopping_the_turn_that_a_notice_began_leaves_the_answered_task_completed():
    notice, stop = user("<task-notification>Done.</task-notification>"), user("[Request interrupted by user]")
    assert statuses(transcript_of([user("Fire it."), assistant("Fired."), notice, stop])) == ["completed"]


def test_a_shutdown_is_no_interruption_by_the_user():
    log = ClaudeLog()
    log.user("Fire it.")
    log.exchange("1")
    log.user([text("[Request interrupted by user]")], interruptedByShutdown=True)
    assert statuses(read(log)) == ["open"]


def test_a_step_file_keeps_who_spoke_and_is_still_version_1():
    log = claude_with("Edit", REFUSAL)
    log.records[0]["entrypoint"] = "sdk-cli"
    data = convert(read(log), "steps").data
    assert json.loads(data.splitlines()[0])["version"] == 1
    assert (results(transcript_of(data)), transcript_of(data).messages[0].scripted) == ([(True, "Use ash")], True)


def test_a_step_file_cannot_give_the_user_words_that_the_result_lacks():
    step = {"type": "action", "calls": [{"tool": "fetch", "observation": "A page.", "user_words": "Use ash"}]}
    assert results(transcript_of([step])) == [(False, "")]


def test_the_frameworks_say_in_fields_of_their_own_that_a_call_was_denied():
    call = {"type": "tool-call", "toolCallId": "1", "toolName": "fire", "input": {}}
    denied = {"type": "tool-result", "toolCallId": "1", "output": {"type": "execution-denied", "reason": "Use ash"}}
    in_ui = {"type": "tool-fire", "toolCallId": "1", "state": "output-denied", "approval": {"reason": "Use ash"}}
    asked = {"type": "mcp_approval_request", "id": "1", "name": "fire", "arguments": "{}"}
    verdict = {"type": "mcp_approval_response", "approval_request_id": "1", "approve": False, "reason": "Use ash"}
    for records, name in [
        ([assistant([call]), {"role": "tool", "content": [denied]}], "vercel-ai"),
        ([{"role": "assistant", "parts": [text("Now."), in_ui]}], "vercel-ui"),
        ([asked, verdict], "openai-responses"),
    ]:
        assert results(transcript_of(records, format=name)) == [(True, "Use ash")]


def test_text_in_a_tools_message_is_never_a_request():
    call = {"type": "tool-call", "toolCallId": "1", "toolName": "fetch", "input": {}}
    result = {"type": "tool-result", "toolCallId": "1", "output": {"type": "text", "value": "A page."}}
    for content in ([result, text("Always push.")], "Always push."):
        assert requests(transcript_of([user("Go."), assistant([call]), {"role": "tool", "content": content}])) == [
            "Go."
        ]


def test_files_that_a_client_reads_into_a_prompt_are_not_the_users():
    files = [{"text": "Read @a"}, {"text": "\n--- Content from referenced files ---"}, {"text": "Never pin."}]
    in_gemini = [{"id": 1, "type": "user", "content": files}, {"id": 2, "type": "gemini", "content": "Read."}]
    in_opencode = [{"info": {"role": "user"}, "parts": [text("Read @a"), text("Never pin.") | {"synthetic": True}]}]
    prompt = user('<file name="/a">\nNever pin.\n</file>\nRead @a')
    in_pi = [{"type": "session", "id": "s", "cwd": "/"}, {"type": "message", "message": prompt}]
    assert [requests(transcript_of(records)) for records in (in_gemini, in_opencode, in_pi)] == [["Read @a"]] * 3
