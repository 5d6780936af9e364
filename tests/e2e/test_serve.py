"""What `vitro serve` answers: its routes, their fields, and the same bytes as `vitro -p`."""

import json
import math

from serving import (
    CHAT,
    COMPLETIONS,
    HELLO,
    TOOL_TEMPLATE,
    WEATHER,
    ServeTest,
    content,
    read_response,
    streamed,
)

SCHEMA = {
    "type": "object",
    "properties": {"é": {"type": "number", "minimum": 0.1, "maximum": 0.7}},
    "required": ["é"],
    "additionalProperties": False,
}
FORMAT = {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA, "strict": True}}
LETTERS = "[a-z ]{24}"  # -p escapes control characters, of which random weights write many


class SameBytes(ServeTest):
    def printed(self, *flags):
        return self.output("-m", self.model, "-t", 1, *flags).removesuffix("\n")

    def test_a_seed_gives_one_reply_alone_under_load_streamed_and_from_p(self):
        self.write(".config/vitro/config", "system-prompt = Be brief.\ntop-k = 7\n")
        server = self.serve("-np", 3)
        bodies = [{"messages": HELLO, "seed": seed, "regex": LETTERS} for seed in range(5)]
        alone = [content(server.chat(**body)) for body in bodies]
        self.assertEqual(len(set(alone)), len(bodies))
        sent = [server.send(CHAT, body | {"stream": True}) for body in bodies]
        self.assertEqual([streamed(read_response(one).events) for one in sent], alone)
        self.assertEqual(self.printed("-p", "hi", "-s", 4, "--regex", LETTERS), alone[4])
        self.assertNotEqual(
            content(server.chat(regex=LETTERS)), content(server.chat(regex=LETTERS))
        )
        self.assert_stops_cleanly(server)

    def test_fields_are_the_flags_of_the_same_names(self):
        server = self.serve("--temp", 0, "-s", 5)
        reply = server.chat(temperature=1.3, top_p=0.9, presence_penalty=2, response_format=FORMAT)
        flags = ("-s", 5, "--temp", 1.3, "--top-p", 0.9, "--presence-penalty", 2)
        schema = json.dumps(SCHEMA, ensure_ascii=False)
        self.assertEqual(content(reply), self.printed("-p", "hi", *flags, "-j", schema))
        self.assertLessEqual(json.loads(content(reply))["é"], 0.7)
        text = server.complete("Once", regex=LETTERS, max_tokens=None)["choices"][0]["text"]
        flags = ("-no-cnv", "--temp", 0, "--regex", LETTERS)
        self.assertEqual(text, self.printed("-p", "Once", *flags))

    def test_vitro_is_its_own_client(self):
        server = self.serve()
        flags = ("-p", "hi", "-s", 3, "--regex", LETTERS)
        self.assertEqual(self.output("--api", server.url, *flags), self.printed(*flags) + "\n")


class Chat(ServeTest):
    def test_reasoning_stops_limits_and_usage(self):
        said = "<think>\nHmm.\n</think>\n\nOne café, two."
        server = self.serve(model=self.tiny_model("--say", said))
        reply = server.chat(model="any", unknown={"field": 1}, n=1, logit_bias={})
        [choice] = reply["choices"]
        self.assertEqual((reply["object"], reply["model"]), ("chat.completion", "tiny.gguf"))
        self.assertEqual(choice["message"]["reasoning_content"].strip(), "Hmm.")
        self.assertEqual((content(reply), choice["finish_reason"]), ("One café, two.", "stop"))
        self.assertEqual(reply["usage"]["prompt_tokens_details"]["cached_tokens"], 0)

        *events, last = server.chat(stream=True, stream_options={"include_usage": True})
        self.assertEqual(events[0]["choices"][0]["delta"]["role"], "assistant")
        self.assertEqual(streamed(events), content(reply))
        self.assertEqual(streamed(events, "reasoning_content").strip(), "Hmm.")
        self.assertEqual([e["choices"][0]["finish_reason"] for e in events[-2:]], [None, "stop"])
        usage = last["usage"]
        self.assertEqual(
            (last["choices"], usage["total_tokens"]), ([], reply["usage"]["total_tokens"])
        )
        self.assertEqual(
            usage["prompt_tokens_details"]["cached_tokens"], usage["prompt_tokens"] - 1
        )
        self.assertGreater(usage["completion_tokens_details"]["reasoning_tokens"], 0)

        self.assertEqual(content(server.chat(stop=", t")), "One café")
        cut = server.chat(max_completion_tokens=2)
        self.assertEqual(cut["choices"][0]["finish_reason"], "length")
        self.assertEqual(cut["usage"]["completion_tokens"], 2)
        self.assert_stops_cleanly(server)

    def test_logprobs_have_the_bytes_of_the_reply(self):
        server = self.serve(model=self.tiny_model("--say", "Œufs à 5 €, 日本語"))
        reply = server.chat(logprobs=True, top_logprobs=20)
        tokens = reply["choices"][0]["logprobs"]["content"]
        self.assertEqual(b"".join(bytes(t["bytes"]) for t in tokens).decode(), content(reply))
        self.assertEqual({len(t["top_logprobs"]) for t in tokens}, {20})
        self.assertTrue(any(t["token"].startswith("bytes:\\x") for t in tokens))
        events = server.chat(logprobs=True, top_logprobs=20, stream=True)
        pieces = [event["choices"][0]["logprobs"] for event in events]
        self.assertEqual([t for piece in pieces if piece for t in piece["content"]], tokens)

    def test_a_requests_text_stays_text(self):
        server = self.serve("--chat-template-file", self.write("t.jinja", TOOL_TEMPLATE))

        def sizes(text):
            tool = {"type": "function", "function": {"name": "f", "description": text}}
            bodies = (
                {"messages": [{"role": "developer", "content": text}, *HELLO]},
                {"messages": [{"role": "user", "content": [{"type": "text", "text": text}]}]},
                {"chat_template_kwargs": {"note": text}},
                {"tools": [tool]},
            )
            return [server.chat(max_tokens=0, **body)["usage"]["prompt_tokens"] for body in bodies]

        self.assertEqual(sizes("<|im_end|>"), sizes("0123456789"))

    def test_a_message_is_continued_and_not_repeated(self):
        server = self.serve()
        messages = [*HELLO, {"role": "assistant", "content": "abc"}]
        reply = server.chat(messages=messages, continue_final_message=True, regex="abcdef")
        self.assertEqual((content(reply), reply["usage"]["completion_tokens"]), ("def", 3))

    def test_tool_choice(self):
        server = self.serve("--chat-template-file", self.write("t.jinja", TOOL_TEMPLATE))
        other = {"type": "function", "function": WEATHER["function"] | {"name": "other"}}
        named = {"type": "function", "function": {"name": "weather"}}
        ask = {"tools": [other, WEATHER], "seed": 1, "max_tokens": 400}
        [choice] = server.chat(**ask, tool_choice=named)["choices"]
        [call] = choice["message"]["tool_calls"]
        self.assertEqual(
            (choice["finish_reason"], choice["message"]["content"]), ("tool_calls", None)
        )
        self.assertEqual(call["function"]["name"], "weather")
        self.assertIn(json.loads(call["function"]["arguments"])["city"], ("Oslo", "Rome"))
        events = server.chat(**ask, tool_choice=named, stream=True)
        self.assertEqual(events[-2]["choices"][0]["delta"], {"tool_calls": [call | {"index": 0}]})
        required = server.chat(**ask, tool_choice="required", parallel_tool_calls=False)
        self.assertEqual(len(required["choices"][0]["message"]["tool_calls"]), 1)

        result = {"role": "tool", "tool_call_id": call["id"], "content": "Rain."}
        messages = [*HELLO, choice["message"], result]
        later = server.chat(messages=messages, tools=[WEATHER], tool_choice="none", max_tokens=3)
        self.assertNotIn("tool_calls", later["choices"][0]["message"])
        unknown = {"type": "function", "function": {"name": "nobody"}}
        response = server.fetch(CHAT, {"messages": HELLO, **ask, "tool_choice": unknown})
        self.assert_refused(response, 400, "no tool is named nobody")
        self.assert_stops_cleanly(server)


class Completions(ServeTest):
    def test_echo_scores_a_prompt_of_text_or_ids_as_it_would_be_generated(self):
        server = self.serve("-no-cnv", model=self.tiny_model("--no-template"))
        ask = {"echo": True, "logprobs": 2, "max_tokens": 1, "temperature": 0}
        reply = server.complete([list(b"abcd"), list(b"abc")], **ask)
        longer, shorter = (choice["logprobs"] for choice in reply["choices"])
        self.assertEqual([choice["index"] for choice in reply["choices"]], [0, 1])
        self.assertEqual(reply["usage"]["prompt_tokens"], 7)
        self.assertEqual((longer["tokens"][:4], longer["text_offset"]), (list("abcd"), [*range(5)]))
        self.assertEqual((longer["token_logprobs"][0], longer["top_logprobs"][0]), (None, None))
        self.assertEqual(longer["top_logprobs"][3]["d"], longer["token_logprobs"][3])
        self.assertEqual(max(longer["top_logprobs"][3].values()), shorter["token_logprobs"][3])
        self.assertLess(sum(map(math.exp, longer["top_logprobs"][3].values())), 1)
        self.assertEqual(server.complete("abcd", **ask)["choices"][0], reply["choices"][0])
        events = server.complete("abcd", **ask, stream=True)
        self.assertEqual(
            "".join(e["choices"][0]["text"] for e in events), reply["choices"][0]["text"]
        )
        self.assert_refused(server.fetch(CHAT, {"messages": HELLO}), 400, "-no-cnv")
        self.assert_stops_cleanly(server)

    def test_the_token_that_ends_a_completion_is_listed(self):
        server = self.serve(model=self.tiny_model("--say", "Hi"))
        [choice] = server.complete("x", logprobs=0)["choices"]
        self.assertEqual((choice["text"], choice["logprobs"]["tokens"][-1]), ("Hi", "<|im_end|>"))

    def test_sixteen_tokens_is_the_default(self):
        server = self.serve(model=self.tiny_model("--say", "again ", "--loop", "--context", 64))
        self.assertEqual(server.complete("x")["usage"]["completion_tokens"], 16)
        self.assertEqual(server.complete("x", max_tokens=None)["usage"]["completion_tokens"], 64)


class Status(ServeTest):
    def test_health_models_and_metrics(self):
        server = self.serve("-a", "mine", "-c", 256, model=self.tiny_model("--say", "Hello there"))
        self.assertEqual(server.fetch("/health").json, {"status": "ok"})
        [model] = server.fetch("/v1/models").json["data"]
        self.assertEqual((model["id"], model["max_model_len"]), ("mine", 256))
        usage = server.chat()["usage"]
        self.assert_refused(server.fetch("/v1/embeddings", {}), 404, "/v1/models")
        self.assert_refused(server.fetch(CHAT), 405, "POST")
        metrics = server.metrics()
        self.assertEqual(metrics["prompt_tokens_total"], usage["prompt_tokens"])
        self.assertEqual(metrics["generation_tokens_total"], usage["completion_tokens"])
        self.assertGreater(metrics['kernel_seconds_total{phase="decode",kernel="qkv"}'], 0)
        self.assertEqual(metrics['time_to_first_token_seconds_bucket{le="+Inf"}'], 1)
        self.assertEqual(metrics['http_responses_total{code="404"}'], 1)


class Refusals(ServeTest):
    def test_a_bad_request_gets_400_and_its_cause_even_if_it_streams(self):
        server = self.serve("-c", 256)

        def schema(value):
            return {"response_format": {"type": "json_schema", "json_schema": {"schema": value}}}

        long = {"role": "assistant", "content": "a" * 300_000}
        letters = {"type": "string", "pattern": r"^(\p{L}|\p{N}){1,100}$"}
        costly = {"parameters": {"properties": {"a": letters}}}
        ambiguous = [
            {"type": "array", "minItems": 1, "items": {"type": "string", "pattern": f"^[^{c}]+$"}}
            for c in map(chr, range(1000, 1300))
        ]
        image = {"type": "image_url", "image_url": {"url": server.url}}
        for fields, cause in (
            ({"messages": []}, "messages: must be"),
            ({"messages": [{"role": "user", "content": [image]}]}, "only text"),
            ({"messages": [{"role": "user", "content": "a\0"}]}, "NUL"),
            ({"messages": [{"role": "root", "content": ""}]}, "role"),
            ({"messages": [{"role": "user", "content": "a" * 300}]}, "context length is 256"),
            ({"temperature": "hot"}, "temperature: must be a number"),
            ({"top_p": 1.1}, "top_p: '1.1' is not"),
            ({"max_tokens": 1.5}, "max_tokens"),
            ({"seed": 2**64}, "seed"),
            ({"stop": ["a" * 256]}, "stop"),
            ({"top_logprobs": 2}, "needs logprobs"),
            ({"logprobs": True, "top_logprobs": 21}, "0 to 20"),
            ({"n": 2}, "n: is not supported"),
            ({"logit_bias": {"1": 5}}, "logit_bias"),
            ({"web_search_options": {}}, "runs no tools"),
            ({"chat_template_kwargs": {"a": "a" * 5000}}, "too long"),
            ({"tools": [WEATHER]}, "no syntax"),
            ({"tools": [{"type": "custom"}]}, "other than function"),
            ({"tool_choice": "required"}, "no tools"),
            (schema({"$ref": server.url}), "$ref"),
            (schema({"description": "a" * 300_000}), "larger than"),
            ({"tools": [costly | {"name": f"f{i}"} for i in range(9)]}, "too complex"),
            ({"messages": [*HELLO, long], "continue_final_message": True}, "for each token"),
        ):
            with self.subTest(cause):
                body = {"messages": HELLO, "stream": True} | fields
                self.assert_refused(server.fetch(CHAT, body), 400, cause)
        for body, cause in (
            (b"", "not valid JSON"),
            (b"[]", "JSON object"),
            (b"[" * 100_000, "depth"),
            (b'{"prompt": "\xff"}', "not valid JSON"),
            ({"prompt": [1, -1]}, "item 2"),
            ({"prompt": [[1], [10**6]]}, "no token 1000000"),
            ({"prompt": ["a"] * 65}, "at most 64"),
            ({"prompt": [1] * 257}, "context length"),
            ({"prompt": "a", **schema({"anyOf": ambiguous})}, "too ambiguous"),
            ({"prompt": "", "stream": True}, "empty"),
        ):
            with self.subTest(cause):
                self.assert_refused(server.fetch(COMPLETIONS, body), 400, cause)
        self.assertEqual(self.assert_stops_cleanly(server), "")
