"""What WhatsApp makes of a send: whether it takes it, and what a phone then shows."""

import re

from channel_contracts.rig import LABELS

TEMPLATES = {
    "sayso_ask": ("Sayso needs your decision on this request.\n\n{{1}}\n\nTap Allow or Deny.", ["Allow", "Deny"]),
    "sayso_ask_notice": ("Sayso has news of a request.\n\n{{1}}\n\nSend help to see how to answer.", []),
}

_FENCED = re.compile(r"```(.+?)```", re.DOTALL)
_STYLED = re.compile(r"(?<![^\W_])([*_~`])(\S(?:[^\n]*?\S)??)\1(?![^\W_])")
_LISTED = re.compile(r"^(?:>|[*-]|\d+\.) .*", re.MULTILINE)
_LINKED = re.compile(r"\w+://\S+|[\w-]+\.[a-z]{2,}\b|@\d{5,}")


class Refusal(Exception):
    def __init__(self, code, why):
        super().__init__(why)
        self.code = code


def _limit(text, size, what, code=100):
    if not 0 < len(text.encode("utf-16-le")) // 2 <= size:
        raise Refusal(code, f"{what} is empty or longer than {size}")
    return text


def content(body, templates):
    """The marked-up text, and each button's data by its label."""
    if body.get("messaging_product") != "whatsapp":
        raise Refusal(100, "messaging_product is missing")
    _limit(body.get("biz_opaque_callback_data", "-"), 512, "the callback data")
    if body["type"] == "text":
        return _limit(body["text"]["body"], 4096, "the text"), {}
    if body["type"] == "template":
        return _filled(body["template"], templates)
    replies = [button["reply"] for button in body["interactive"]["action"]["buttons"]]
    if not 1 <= len(replies) == len({reply["id"] for reply in replies}) <= 3:
        raise Refusal(100, "there must be one to three different buttons")
    buttons = {_limit(each["title"], 20, "a label"): _limit(each["id"], 256, "a button's id") for each in replies}
    return _limit(body["interactive"]["body"]["text"], 1024, "the body"), buttons


def _filled(template, templates):
    if template["name"] not in templates or template["language"]["code"] != "en":
        raise Refusal(132001, "no such template")
    text, labels = templates[template["name"]]
    values = [each["text"] for part in template["components"] if part["type"] == "body" for each in part["parameters"]]
    payloads = {int(p["index"]): p["parameters"][0]["payload"] for p in template["components"] if p["type"] == "button"}
    if len(values) != 1 or any(index >= len(labels) for index in payloads):
        raise Refusal(132000, "the parameters do not match the template")
    if re.search(r"[\n\r\t]| {5}", values[0]):
        raise Refusal(132018, "a parameter has a line break, a tab or over four spaces")
    buttons = {label: _limit(payloads.get(index, label), 128, "a payload") for index, label in enumerate(labels)}
    return _limit(text.replace("{{1}}", values[0]), 1024, "the filled template", 132005), buttons


def display(marked):
    """The text that is seen, and what in it is live. Fences and one bold heading count as layout."""
    pieces = _FENCED.split(marked)
    live = []
    for index in range(0, len(pieces), 2):
        if index == 0:
            pieces[0] = re.sub(r"^\*([^*_~`\n]+)\*(?=\n| ▪|$)", r"\1", pieces[0], count=1, flags=re.MULTILINE)
        live += [found[0] for pattern in (_STYLED, _LISTED) for found in pattern.finditer(pieces[index])]
        pieces[index] = _STYLED.sub(r"\2", pieces[index])
    text = "".join(pieces)
    return text, (*live, *_LINKED.findall(text))


def actions(buttons):
    return tuple(LABELS[label] for label in buttons)
