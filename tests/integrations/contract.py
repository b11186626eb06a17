"""What every integration promises. Each framework's tests inherit these, with an `Agent` of that framework."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import memcli
from memcli import Pruner
from tests.library.support import REF
from tests.pruning.support import log


@dataclass
class User:
    user_id: object


def calling(*calls):
    """A model that makes these calls in a run, and then says that it is done."""
    return lambda request: calls[request.turn] if request.turn < len(calls) else "The parcel leaves from Tromso."


def turn_of(messages):
    """The number of the model's earlier replies, as the ids of its calls tell it."""
    return max((int(number) + 1 for number in re.findall(r"call_(\d+)_", repr(messages))), default=0)


@dataclass
class Request:
    """What a model is asked."""

    text: str
    """All its messages."""
    tokens: int
    """Of its messages and its system prompt."""
    turn: int


class Contract:
    def agent(self, pruner, respond, instructions=None, scope=None):
        """An agent with the tool `fetch`. `respond` takes a Request, and gives a tool with its arguments, or a text.

        It has `run(prompt, context)` and `arun`, which give the framework's own history as a text and the tools'
        results. `scope` takes the context as it was given to the run.
        """
        raise NotImplementedError

    @pytest.mark.parametrize("is_async", [False, True], ids=["threads", "tasks"])
    def test_one_agent_serves_two_users_at_once(self, is_async):
        pages, both_asked, refs = 9, threading.Barrier(2, timeout=30), {}

        def respond(request):
            own, other = (100, 200) if "I am Ada" in request.text else (200, 100)
            refs[own] = REF.findall(request.text)
            both_asked.wait()
            if request.turn < pages:
                return "fetch", {"page": own + request.turn}
            lookups = [
                ("recall", {"query": f"page{own} page{other}"}),
                ("show", {"ref": refs[own][0]}),
                ("show", {"ref": refs[other][0]}),
                "Fine.",
            ]
            return lookups[request.turn - pages]

        agent = self.agent(Pruner(2600, 2200, strategy="mask-observations:keep_last_n=1"), respond)
        runs = [("I am Ada.", User("ada")), ("I am Bob.", User(7))]

        async def together():
            return await asyncio.gather(*(agent.arun(*run) for run in runs))

        with ThreadPoolExecutor(2) as pool:
            done = asyncio.run(together()) if is_async else list(pool.map(agent.run, *zip(*runs, strict=True)))
        for (_, results), own, other in zip(done, ("page100 p", "page200 p"), ("page200 p", "page100 p"), strict=True):
            assert [own in result for result in results[pages:]] == [True, True, False]
            assert not any(other in result for result in results)
        assert memcli.recall("page200", scope="7") != []

    def recalled(self, pruner, context, scope=None):
        for name, word in {"ada": "quince", "bob": "medlar", None: "rowan"}.items():
            memcli.Facts(name).remember(f"The safe opens with {word}")
        _, results = self.agent(pruner, calling(("recall", {"query": "safe"})), scope=scope).run("Open it.", context)
        return [word for word in ("quince", "medlar", "rowan") if word in results[0]]

    def test_the_context_may_be_a_dictionary(self):
        assert self.recalled(Pruner(4000), {"scope": "ada"}) == ["quince"]

    def test_a_pruners_own_scope_wins_over_the_context(self):
        assert self.recalled(Pruner(4000, scope="ada"), User("bob")) == ["quince"]

    def test_a_scope_function_wins_over_both(self):
        context = {"account": "bob", "user_id": "ada"}
        assert self.recalled(Pruner(4000, scope="ada"), context, lambda given: given["account"]) == ["medlar"]

    def test_a_run_that_names_nobody_is_the_projects(self):
        assert self.recalled(Pruner(4000), None) == ["rowan"]

    def test_a_scope_function_that_gives_nothing_ends_the_run(self):
        with pytest.raises(memcli.UsageError, match="has to name the run's user"):
            self.recalled(Pruner(4000), {"user_id": "ada"}, lambda given: given.get("account"))

    def test_the_system_prompt_and_the_tools_count_once(self):
        pruner, sizes = Pruner(4000), []

        def respond(request):
            sizes.append(request.tokens)
            return ("fetch", {"page": request.turn}) if request.turn < 12 else "Fine."

        self.agent(pruner, respond, instructions=log("rule", 90)).run("Check every page.", None)
        tools = pruner._size(str(pruner.tool_definitions))
        assert pruner.stats.prunes > 0
        assert 4000 - tools - 500 < max(sizes) <= 4000 - tools * 0.8

    def test_facts_reach_the_model_and_not_the_frameworks_history(self):
        memcli.Facts("ada").remember("Never ship on Fridays", pinned=True)
        pruner, requests = Pruner(4000, facts=True), []

        def respond(request):
            requests.append(request.text)
            return calling(("remember", {"text": "Her parcels go to Bergen."}))(request)

        history, _ = self.agent(pruner, respond).run("Send my parcel.", User("ada"))
        assert ["Never ship on Fridays" in request for request in requests] == [True, True]
        assert "Send my parcel." in history
        assert "Fridays" not in history
        assert pruner.flush(30)
        assert [bool(memcli.recall("Bergen", scope=name)) for name in ("ada", "bob", None)] == [True, False, False]

    @pytest.mark.parametrize("is_async", [False, True])
    def test_the_last_reply_can_be_recalled(self, is_async):
        agent = self.agent(pruner := Pruner(4000, facts=True), calling())
        run = ("Send my parcel.", User("ada"))
        asyncio.run(agent.arun(*run)) if is_async else agent.run(*run)
        assert pruner.flush(30)
        assert [bool(memcli.recall("Tromso", scope=name)) for name in ("ada", "bob")] == [True, False]
