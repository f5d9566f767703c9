"""What chat templates put around a decision: reasoning, special tokens and fences."""

import re

_TAGS = "think|thinking|thought|reasoning|analysis|scratchpad|seed:think"
_REASONING = (
    (rf"(?i:<(?:{_TAGS})>)", rf"(?i:</(?:{_TAGS})>)"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
)
REASONING_END = re.compile("(?<![^`]`)(?:{})".format("|".join(end for _, end in _REASONING)))

# gpt-oss, with its tokens or after a server has stripped them.
CHANNEL_END = re.compile(
    r"(?:<\|end\|>\s{0,4})?<\|start\|>assistant|<\|end\|>(?=<\|channel)"
    r"|assistant(?:final|(?=commentary|analysis| to=))"
)
_ANALYSIS_END = re.compile(rf"{CHANNEL_END.pattern}|<\|end\|>|(?=<\|channel\|>)")
_CHANNEL = r"<\|channel\|>analysis<\|message\|>|^analysis(?=[\w{]| [A-Z])(?![\w.]{0,200}+\()"

REASONING_START = re.compile(
    "(?<![^`]`)(?:{}|{})".format(_CHANNEL, "|".join(start for start, _ in _REASONING)), re.M
)

TURN_END = re.compile(
    r"<\|(?:im_end|eot_id|eom_id|eot|eom|end|return|endoftext|end_of_text|user|observation)\|>"
    r"|<end_of_turn>|<turn\|>|<eos>|</s>|<｜end▁of▁sentence｜>|<\|END_OF_TURN_TOKEN\|>"
)
TOKEN = re.compile(
    r"<\|channel\|>(?:final|commentary(?! to=))|<\|constrain\|> ?\w*+"
    r"|<[|｜][\w▁]{1,40}[|｜]>|</?(?:[\w:]{0,12}tool_calls?|(?:｜DSML｜)?function_calls)\|?>"
    r"|</?(?:answer|response|output|code|json)>|</function>|<end_function_call>|\[/TOOL_\w+\]"
    r"|```++(?:(?i:json[c5]?|py(?:thon)?|tool_\w++)|\w++(?=\s))?+"
)
CALL_START = re.compile(
    r"<(?:tool_call|function_call|tool_use)>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]"
    r"|<\|(?:python_tag|python_start|tool_call_start|tool_call|START_ACTION)\|>"
)
"""A call must follow."""

INVENTED_RESULT = re.compile(
    r"(?im:^[ \t#*>\[(/-]{0,8}(?:(?:tool|function)[ _]?)?"
    r"(?:observation|results?|output|response|returns?|(?:工具)?(?:观察|返回|执行)?结果|观察|返回)"
    r"(?: ?\d{1,3}| of \w{1,64})?[*\])]{0,2} ?[:：])|\bObservation ?[:：]|✿RESULT✿"
    r"|(?i:# ?(?:=>|->|→|(?:result|output|returns?)(?:[:：]| [\"'{\[\d])))"
    r"|<\|?(?:tool_respon[cs]e|tool_result|observation|result|start_function_response)\|?>"
    r"|\[TOOL_RESULTS\]|<｜tool▁outputs?▁begin｜>|```tool_outputs?| to=assistant<\|channel"
)

_WRAPPING = re.compile(f"{TURN_END.pattern}|{CALL_START.pattern}|{TOKEN.pattern}")


def reasoning_end(start: str) -> re.Pattern[str]:
    """The pattern that closes the reasoning which this text opened."""
    return _ANALYSIS_END if re.match(_CHANNEL, f"{start}A") else REASONING_END


def unwrapped(text: str) -> str:
    """The text without tokens, fences and the punctuation that stands between calls."""
    return _WRAPPING.sub("", text).strip(" \t\r\n\ufeff,;[]}`")
