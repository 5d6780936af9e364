"""`vitro serve` under OpenAI's own package, which checks every reply against its types."""

import json
from typing import Literal

import openai
import pydantic
from harness import RealModelTest
from serving import HELLO, TOOL_TEMPLATE, ServeTest

KEY = "sk-oracle"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


class Weather(pydantic.BaseModel):
    """Gives the weather in a city."""

    city: Literal["Oslo", "Rome"]


class Capital(pydantic.BaseModel):
    city: Literal["Lyon", "Paris", "Nice"]
    is_coastal: bool


class OpenaiPackage(RealModelTest, ServeTest):
    def connect(self, *flags, model=None):
        server = self.serve(*flags, model=model or self.model, env={"VITRO_SERVE_KEY": KEY})
        client = openai.OpenAI(
            base_url=server.url,
            api_key=KEY,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
            _strict_response_validation=True,
        )
        return self.enterContext(client)

    def test_whole_streamed_and_parsed_replies(self):
        client = self.connect("-c", 512)
        [model] = client.models.list()
        ask = {"model": model.id, "messages": QUESTION, "temperature": 0, "max_tokens": 40}
        scored = ask | {"logprobs": True, "top_logprobs": 3, "stop": "."}
        [whole] = client.chat.completions.create(**scored).choices
        self.assertIn("Paris", whole.message.content)
        usage = {"include_usage": True}
        with client.chat.completions.stream(**scored, stream_options=usage) as stream:
            final = stream.get_final_completion()
        self.assertEqual(final.choices[0].message.content, whole.message.content)
        self.assertEqual(final.choices[0].logprobs.content, whole.logprobs.content)
        self.assertGreater(final.usage.prompt_tokens_details.cached_tokens, 0)
        parsed = client.chat.completions.parse(**ask, response_format=Capital)
        self.assertIsInstance(parsed.choices[0].message.parsed, Capital)
        text = client.completions.create(
            model=model.id, prompt="one, two, three,", temperature=0, logprobs=2
        )
        self.assertEqual(text.choices[0].logprobs.tokens[0], " four")

    def test_a_round_of_tools(self):
        template = self.write("tools.jinja", TOOL_TEMPLATE)
        client = self.connect("--chat-template-file", template, model=self.tiny_model())
        ask = {"model": "any", "tools": [openai.pydantic_function_tool(Weather)], "seed": 1}
        forced = {"messages": HELLO, "tool_choice": "required", "parallel_tool_calls": False}
        with client.chat.completions.stream(**ask, **forced) as stream:
            [call] = stream.get_final_completion().choices[0].message.tool_calls
        self.assertIsInstance(call.function.parsed_arguments, Weather)
        message = client.chat.completions.create(**ask, **forced).choices[0].message
        self.assertEqual(message.tool_calls[0].function.arguments, call.function.arguments)
        result = {"role": "tool", "tool_call_id": call.id, "content": json.dumps({"rain": True})}
        reply = client.chat.completions.create(
            **ask, messages=[*HELLO, message, result], tool_choice="none", max_tokens=2
        )
        self.assertIsNone(reply.choices[0].message.tool_calls)

    def test_errors_become_the_packages_own(self):
        client = self.connect("-c", 64, model=self.tiny_model())
        with self.assertRaises(openai.BadRequestError) as caught:
            client.completions.create(model="any", prompt="a" * 65, stream=True)
        self.assertEqual(caught.exception.code, "context_length_exceeded")
        self.assertRaises(openai.AuthenticationError, client.with_options(api_key="no").models.list)
