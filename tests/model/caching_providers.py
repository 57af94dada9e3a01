"""Mocks of providers' prompt caches, each by its documented rules. They bill in plain input tokens."""

import json
from itertools import accumulate, takewhile

READ, WRITE = 0.1, 1.25


def tokens(text):
    return len(text) // 4


def common_start(one, other):
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one.split(" "), other.split(" "), strict=False))
    return " ".join(word for word, _ in pairs)


def blocks(body):
    """Each block of a prompt as (its text, its fields, whether it ends a message). Tools come first."""
    found = [(json.dumps([body.get(name) for name in ("tools", "response_format", "text")]), {}, False)]
    for message in body.get("input") or body["messages"]:
        content = message.get("content") or message.get("output") or ""
        parts = content if isinstance(content, list) else [{"text": content}]
        head = json.dumps([message.get(name) for name in ("role", "tool_calls", "arguments")])
        found += [(head * (n == 0) + p["text"], p, n == len(parts) - 1) for n, p in enumerate(parts)]
    return found


class Cache:
    def __init__(self, model):
        self.model, self.kept, self.bills = model, set(), []

    def bill(self, body):
        """Note what a request costs, and what it would have cost with no cache."""
        found = blocks(body)
        prefixes = list(accumulate(text for text, _, _ in found))
        self.bills.append((self.cost(body, found, prefixes), tokens(prefixes[-1])))

    def share(self, calls=slice(None)):
        return sum(cost for cost, _ in self.bills[calls]) / sum(plain for _, plain in self.bills[calls])


class Marked(Cache):
    """Writes at up to four marks, at a premium, and reads only where an earlier request wrote."""

    def cost(self, body, found, prefixes):
        marks, looked_at = self.marks(body, found)
        assert len(marks) <= 4
        read = max((tokens(prefixes[at]) for at in looked_at if prefixes[at] in self.kept), default=0)
        written = [prefixes[at] for at in marks if tokens(prefixes[at]) >= 1024]
        self.kept.update(written)
        end = max([read, *map(tokens, written)])
        return READ * read + WRITE * (end - read) + tokens(prefixes[-1]) - end


class OpenAI(Marked):
    """From GPT-5.6 on. In the implicit mode it marks the last message, and looks at each message's end."""

    def marks(self, body, found):
        marks = {at for at, (_, part, _) in enumerate(found) if "prompt_cache_breakpoint" in part}
        if body.get("prompt_cache_options", {}).get("mode") == "explicit":
            return marks, marks
        return marks | {len(found) - 1}, marks | {at for at, block in enumerate(found) if block[2]}


class Anthropic(Marked):
    """Each `cache_control` looks back 20 blocks."""

    def marks(self, body, found):
        marks = [
            at for at, (_, part, ends) in enumerate(found) if "cache_control" in part and self.counts(ends)
        ]
        return marks, {at for mark in marks for at in range(max(mark - 20, 0), mark + 1)}

    def counts(self, ends_message):
        return True


class Qwen(Anthropic):
    def counts(self, ends_message):
        return ends_message


class DeepSeek(Cache):
    """Reads only whole units: an earlier request, or a prefix that two requests were seen to share."""

    last = ""

    def cost(self, body, found, prefixes):
        prompt = prefixes[-1]
        read = max((tokens(unit) for unit in self.kept if prompt.startswith(unit)), default=0)
        self.kept |= {prompt, common_start(prompt, self.last)}
        self.last = prompt
        return tokens(prompt) - (1 - READ) * read


class Prefix(Cache):
    """Reads any prefix of an earlier request that is long enough, in whole blocks."""

    def __init__(self, model, least, block):
        super().__init__(model)
        self.least, self.block = least, block

    def cost(self, body, found, prefixes):
        prompt = prefixes[-1]
        size = 4 * self.block
        starts = [hash(prompt[:end]) for end in range(size, len(prompt) + 1, size)]
        read = self.block * sum(start in self.kept for start in starts)
        self.kept.update(starts)
        return tokens(prompt) - (1 - READ) * read * (read >= self.least)


PROVIDERS = {
    "OpenAI": lambda: OpenAI("gpt-5.6-sol"),
    "Claude through OpenRouter": lambda: Anthropic("anthropic/claude-sonnet-5.5"),
    "Qwen": lambda: Qwen("qwen3.7-plus"),
    "DeepSeek": lambda: DeepSeek("deepseek-flash"),
    "Gemini": lambda: Prefix("gemini-3.8-flash", least=4096, block=128),
    "vLLM": lambda: Prefix("served", least=16, block=16),
}
