"""The oddities of Gemini CLI, SWE-agent, mini-swe-agent, ATIF, ShareGPT and step files."""

import pytest

from memcli.errors import InputError
from tests.formats.reading import calls, faults, kinds, said, transcript_of
from tests.support import assistant, user

GEMINI_HEADER = {"sessionId": "s", "projectHash": "p"}


def gemini_call(status, response):
    return {"id": status, "name": "ls", "args": {}, "status": status, "result": [{"functionResponse": response}]}


def test_gemini_sends_neither_thoughts_nor_info_and_bills_thoughts_as_output():
    answers = [
        gemini_call("success", {"response": {"output": "a.py"}}),
        gemini_call("error", {"response": {"error": "no"}}),
    ]
    tokens = {"input": 100, "cached": 60, "output": 5, "thoughts": 7}
    reply = {"type": "gemini", "content": "", "thoughts": [{"subject": "x"}], "toolCalls": answers, "tokens": tokens}
    messages = [{"type": "user", "content": [{"text": "go"}]}, {"type": "info", "content": "Update ready"}, reply]
    transcript = transcript_of([GEMINI_HEADER | {"messages": messages}])
    assert kinds(transcript) == ["task", "call", "result", "result"]
    assert [(call.observation, call.error) for call in calls(transcript)] == [("a.py", None), (None, "no")]
    assert [request[1:4] for request in transcript.requests] == [(100, 12, 60)]


def test_a_gemini_log_is_replayed():
    def message(name, speaker, text):
        return {"id": name, "type": speaker, "content": text, "tokens": {"input": 10 * (speaker == "gemini")}}

    log = [GEMINI_HEADER, message("1", "user", "go"), message("2", "gemini", "dra"), message("2", "gemini", "draft")]
    log += [message("3", "user", "oops"), message("4", "gemini", "hm"), {"$rewindTo": "3"}, {"$set": {"summary": "T"}}]
    transcript = transcript_of(log, history=True)
    assert said(transcript) == [("task", "go"), ("reply", "draft")]
    assert [message.text for message in transcript.history] == ["oops", "hm"]
    assert (len(transcript.requests), transcript.session.title) == (2, "T")
    assert said(transcript_of([*log, {"$set": {"messages": [message("5", "user", "anew")]}}])) == [("task", "anew")]


def test_swe_agent_reads_the_history_once_and_a_demonstration_is_not_the_task():
    history = [user("A worked example") | {"is_demo": True}, user("Fix it"), assistant("```\nls\n```"), user("a.py")]
    stats = {"model_stats": {"tokens_sent": 900, "tokens_received": 9}}
    run = {"trajectory": [{"observation": "a.py"}], "history": [m | {"agent": "main"} for m in history], "info": stats}
    transcript = transcript_of([run])
    assert (transcript.format, kinds(transcript)) == ("swe-agent", ["notice", "task", "call", "result"])
    assert [(request.input, request.measured) for request in transcript.requests] == [(900, False)]


def test_mini_swe_agent_takes_every_answer_to_a_reply_as_a_result():
    messages = [user("Fix it"), assistant("```bash\ngit diff\n```"), user("diff --git a b")]
    transcript = transcript_of([{"trajectory_format": "mini-swe-agent-1", "messages": messages}])
    assert [(call.name, call.observation) for call in calls(transcript)] == [("bash", "diff --git a b")]


def atif(*steps, **others):
    numbered = [{"step_id": number, **step} for number, step in enumerate(steps, 1)]
    return transcript_of([{"schema_version": "1.4", "steps": numbered, **others}])


def test_an_atif_result_in_a_system_step_joins_its_call():
    observation = {"content": "denied", "result": {"success": False}}
    transcript = atif(
        {"source": "user", "message": "go"},
        {"source": "system", "message": "Tool result for c1", "observation": observation},
        {"source": "agent", "message": "", "tool_calls": [{"id": "c1", "name": "mkdir", "arguments": {}}]},
        {"source": "system", "message": "Reset", "observation": {"results": [{"content": "a new sandbox"}]}},
    )
    assert (kinds(transcript), faults(transcript)) == (["task", "call", "result", "notice"], [])
    assert calls(transcript)[0].error == "denied"


def test_one_atif_observation_may_answer_several_calls_and_totals_are_not_added_to_steps():
    keys = [{"tool_call_id": name, "function_name": "keys", "arguments": {}} for name in "ab"]
    step = {"source": "agent", "tool_calls": keys, "observation": {"results": [{"content": "the screen"}]}}
    totals = {"total_prompt_tokens": 20}
    transcript = atif(*[step | {"metrics": {"prompt_tokens": 10}}] * 2, final_metrics=totals)
    assert faults(transcript) == []
    assert [request.input for request in transcript.requests] == [10, 10]
    assert [request.input for request in atif(step, final_metrics=totals).requests] == [20]


def test_sharegpt_pairs_by_position():
    turns = [
        ("human", "go"),
        ("function_call", '{"name": "ls", "arguments": {}}'),
        ("observation", "a.py"),
        ("function_call", "Next.\n<function=cat>\n</function>"),
        ("observation", "text"),
        ("function_call", "<function=finish>\n</function>"),
    ]
    transcript = transcript_of([{"system": "s", "conversations": [{"from": a, "value": b} for a, b in turns]}])
    assert [(call.name, call.observation) for call in calls(transcript)] == [("ls", "a.py"), ("cat", "text")]
    assert faults(transcript) == []


def test_a_step_file_needs_no_header_or_ids_and_a_wrong_step_says_what_is_expected():
    action = {"type": "action", "calls": [{"tool": "ls", "observation": "a.py"}, {"tool": "cat", "error": "no"}]}
    transcript = transcript_of([{"type": "task", "text": "go"}, action, {"type": "task", "content": "more"}])
    assert [(call.observation, call.error) for call in calls(transcript)] == [("a.py", None), (None, "no")]
    assert [(fault.line, "`text`" in fault.message) for fault in transcript.faults] == [(3, True)]


def test_a_step_file_from_a_later_release_is_refused():
    with pytest.raises(InputError, match="version 2 needs a newer memcli"):
        transcript_of([{"format": "memcli-steps", "version": 2}, {"type": "task", "text": "go"}])
