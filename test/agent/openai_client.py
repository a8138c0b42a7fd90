"""Chats with an agent through the official client, whole and streamed."""

import json

from openai import NotFoundError, OpenAI

client = OpenAI()
request = {"model": client.models.list().data[0].id, "messages": [{"role": "user", "content": "帮我查订单"}]}
whole = client.chat.completions.create(**request).choices[0].message.content
chunks = client.chat.completions.create(**request, stream=True)
streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
try:
    client.chat.completions.create(**{**request, "model": "gpt-4o"})
except NotFoundError as error:
    print(json.dumps({"whole": whole, "streamed": streamed, "refusal": error.code}))
