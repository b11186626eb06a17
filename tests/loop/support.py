"""An invented user's conversations with a scripted model."""

import json

from memcli import Pruner
from tests.support import assistant, user


class Chat:
    """One conversation. Each request must start with the one before it, whichever Pruner gets it."""

    def __init__(self, pruner, scope="ada"):
        self.pruner, self.scope, self.sent = pruner, scope, []
        self.history = [{"role": "system", "content": "You book trips."}]

    def say(self, text, reply="Very well.", *, on=None, holds_prefix=True):
        """Returns the notice that the request brought, if any."""
        self.history.append(user(text))
        earlier, self.sent = self.sent, (on or self.pruner)(self.history, scope=self.scope)
        assert not holds_prefix or self.sent[: len(earlier)] == earlier
        assert self.sent[-1] is self.history[-1]
        self.history.append(assistant(reply))
        before = self.sent[-2]
        return before["content"] if before["role"] == "user" else ""


def parts_of(prompt):
    """The facts and the messages that an extractor is shown."""
    _, _, listed = prompt.partition("Current facts:\n")
    facts, _, messages = listed.partition("New messages:\n")
    return ([json.loads(line) for line in text.splitlines() if line.startswith("{")] for text in (facts, messages))


def listening():
    """A Pruner, and a function that gives all that its extractor was shown as the user's words."""
    prompts = []
    pruner = Pruner("100k", facts=True, extractor=lambda prompt: prompts.append(prompt) or "[]")

    def heard():
        assert pruner.flush(30)
        shown = (message for _, messages in map(parts_of, prompts) for message in messages)
        return [message["text"] for message in shown if message["role"] == "user"]

    return pruner, heard


class Mover:
    """An extractor that knows only where people live."""

    def __init__(self):
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        facts, messages = parts_of(prompt)
        old = next((fact["id"] for fact in facts if "ives in" in fact["text"]), None)
        said = messages[-1]["text"].rstrip(".")
        if said.startswith(("I live in", "I moved to")):
            return json.dumps({"text": f"Lives in {said.split()[-1]}.", "tags": ["home"], "replaces": old})
        return json.dumps({"withdraw": old}) if said == "I am a nomad now" else "[]"
