"""Loads each file with the library of its format, and holds it to its own checks. Run it in `.cache/libraries`.

Usage: load.py FILE..., each named FORMAT.anything. Prints, by file, what the library makes of it, as JSON.
"""

import json
import sys
from pathlib import Path


def pydantic_ai(text):
    from pydantic_ai.messages import ModelMessagesTypeAdapter, repair_messages

    def parts(history):
        return [part for message in history for part in message.parts]

    messages = ModelMessagesTypeAdapter.validate_json(text)
    assert parts(repair_messages(messages)) == parts(messages), "the library had to repair it"
    return json.loads(ModelMessagesTypeAdapter.dump_json(messages))


def bedrock(text):
    from botocore.session import get_session
    from botocore.validate import validate_parameters

    request = json.loads(text)
    # Strands leaves its own fields out of a request.
    request["messages"] = [{"role": one["role"], "content": one["content"]} for one in request["messages"]]
    shape = get_session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape
    validate_parameters({"modelId": "m", **request}, shape)
    return request


def google_genai(text):
    from google.genai.chats import _extract_curated_history
    from google.genai.types import Content

    contents = [Content.model_validate_json(json.dumps(item)) for item in json.loads(text)]
    assert _extract_curated_history(contents) == contents, "the library would leave turns out"
    return [content.model_dump(mode="json") for content in contents]


def semantic_kernel(text):
    from semantic_kernel.contents import ChatHistory

    return json.loads(ChatHistory.restore_chat_history(text).serialize())


def llamaindex(text):
    from llama_index.core.llms import ChatMessage

    return [ChatMessage.model_validate(item).model_dump(mode="json") for item in json.loads(text)]


def haystack(text):
    from haystack.dataclasses import ChatMessage

    messages = [ChatMessage.from_dict(item) for item in json.loads(text)]
    for message in messages:
        message.to_openai_dict_format()  # Raises for a message that could not be sent.
    return [message.to_dict() for message in messages]


if __name__ == "__main__":
    loaders = {
        load.__name__.replace("_", "-"): load
        for load in (pydantic_ai, bedrock, google_genai, semantic_kernel, llamaindex, haystack)
    }
    paths = map(Path, sys.argv[1:])
    json.dump({path.name: loaders[path.name.partition(".")[0]](path.read_text()) for path in paths}, sys.stdout)
