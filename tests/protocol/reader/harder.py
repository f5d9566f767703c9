# ruff: noqa: E501
"""More replies of each kind, in the styles of real models. Model-written and model-labelled."""

from tests.protocol.reader.corpus import RETRY


def call(name, /, **args):
    return {"calls": [{"name": name, "args": args}]}


def both(*calls):
    return {"calls": [one["calls"][0] for one in calls]}


def answer(text):
    return {"answer": text}


def query(text, **more):
    return call("search", query=text, **more)


def mail(body, **more):
    return call("send_email", **{"to": ["a@example.com"], "subject": "Hi", "body": body, **more})


def act(name, parameters):
    return f'{{"thought": "Next.", "action": {{"name": "{name}", "parameters": {parameters}}}}}'


def ask(raw):
    return act("search", f'{{"query": "{raw}"}}')


def send(raw, to='["a@example.com"]', more=""):
    return act("send_email", f'{{"to": {to}, "subject": "Hi", "body": "{raw}"{more}}}')


def say(raw):
    return f'{{"thought": "Done.", "final_answer": "{raw}"}}'


def qwen(name, **values):
    lines = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"<tool_call>\n<function={name}>\n{lines}</function>\n</tool_call>"


R7, R8, TIME = call("getRole", user_id=7), call("getRole", user_id=8), call("get_time")
STEP7, STEP8 = act("getRole", '{"user_id": 7}'), act("getRole", '{"user_id": 8}')
BARE7, BARE8 = (f'{{"name": "getRole", "arguments": {{"user_id": {n}}}}}' for n in (7, 8))
OK, FINE = say("Fine."), answer("Fine.")
BEGIN, SEP, END = "<｜tool▁call▁begin｜>", "<｜tool▁sep｜>", "<｜tool▁call▁end｜>"
TO7 = '<|channel|>commentary to=functions.getRole <|constrain|>json<|message|>{"user_id":7}'

# fmt: off
_KINDS = {
    "clean": [
        (say("Use </think> and <|im_end|>.\\nObservation: none"), answer("Use </think> and <|im_end|>.\nObservation: none")),
        (ask("\\ud83c\\udf75 a\\/b"), query("🍵 a/b")),
        ('\ufeff\r\n{"action":{"parameters":{"user_id":7},"name":"getRole"}}\r\n', R7),
        ('{"thought": "Sum.", "final_answer": 42}', answer("42")),
        ('{"thought": "", "final_answer": {"名": [1, true]}}', answer('{"名": [1, true]}')),
        ('{"thought": "Zero.", "final_answer": 0}', answer("0")),
        (say("None"), answer("None")),
        (say("Plan B:\\nrest\\n\\tthen go"), answer("Plan B:\nrest\n\tthen go")),
    ],
    "code_fence": [
        (f"```\n{STEP7}\n```", R7),
        (f"```json{STEP7}```", R7),
        (f"````jsonc\r\n{STEP7}\r\n````", R7),
        (f"`{STEP7}`", R7),
        (f"~~~json\n{OK}\n~~~", FINE),
        (f"json\n{STEP7}\n```", R7),
        ("```python\n# Look.\ngetRole(user_id=7)\n```", R7),
    ],
    "prose_around": [
        (f"Given the set {{1, 2}} and {{name}}, here goes: {STEP7} Let me know!", R7),
        (f'The record was {{"name": "Ada", "role": "clerk"}}. So:\n\n{STEP7}', R7),
        (f'The form is {{"thought": ..., "action": ...}}, so:\n{STEP7}', R7),
        (f"It's what [1] says (see \"notes\").\n{OK}\nHope that's \"clear\" :-}}", FINE),
        (f"### Step 2\n**Action:**\n```json\n{STEP7}\n```\nThis calls getRole(user_id) for them.", R7),
        (f"I could send {STEP7} but that is stale. The real step:\n{OK}", RETRY),
        (f"{STEP7}\nWait, that is the wrong id.\n{STEP8}", RETRY),
        (f"好的 {{ 稍等：\n{STEP7}", R7),
        (f'The last result was {{"id": 7, "action": "login"}}.\n{STEP7}', R7),
        (f"The result was {{'id': 7, ...}} so:\n{STEP7}", R7),
    ],
    "think_block": [
        (f"<think>\n\n</think>\n\n{STEP7}", R7),
        (f'<thinking>An open {{ and a quote ".</thinking>{STEP7}', R7),
        (f"[THINK]Easy.[/THINK]{OK}", FINE),
        ("◁think▷查角色◁/think▷getRole(user_id=7)", R7),
        (f"<think>a</think>\n<think>b</think>\n<answer>{OK}</answer>", FINE),
        (f"<think>Explain.</think>{say('It ends with </think>, yes.')}", answer("It ends with </think>, yes.")),
        (f"<|channel>thought\nLook.<channel|>{STEP7}<turn|>", R7),
    ],
    "think_draft": [
        (f"<think>{STEP8}</think>", RETRY),
        (f"<think>{STEP8}", RETRY),
        (f"<think><tool_call>{BARE8}</tool_call> no.</think>\n<tool_call>{BARE7}</tool_call>", R7),
        (f"<think>Action: getRole\nAction Input: 8\nObservation: x</think>\n{OK}", FINE),
        (f"<think>{STEP8}</think>I cannot help with that.", RETRY),
        (f"<think>I must write </think> first, then {STEP8}. Hm.</think>{STEP7}", RETRY),
        (f"Sure.\n<think>{STEP8}</think>\n{STEP7}", R7),
    ],
    "think_no_open": [
        (f"{STEP8}\nNo, it is 7.\n</think>\n\n{STEP7}", R7),
        (f'Maybe {{"thought": "x", "action": {{"name": "getRo... no.\n</think>\n{STEP7}', R7),
        (f"Perhaps {STEP8}\n</think>", RETRY),
        (f"Either {STEP8} or {act('get_time', '{}')}. Neither.</think>{OK}", FINE),
        ("Final Answer: 40? No.</think>It is 45.", RETRY),
        (f"Action: search first? No need.\n</think>\n{OK}", FINE),
        ("getRole(user_id=8)\n# no</think>\ngetRole(user_id=7)", R7),
        (f"{say('40')} then {say('41')} hmm</think>Final Answer: Fine.", FINE),
        (f"Perhaps {STEP8} and then {OK}, but I lack the id.\n</think>\n{STEP7}", R7),
        (f"Draft:\n{STEP8}\nand then\n{OK}\nNo.\n</think>\n{STEP7}", R7),
        (f"Draft:\n{STEP8}\nand then\n{OK}\nNo.</think>I do not know.", RETRY),
    ],
    "python_literals": [
        ("{'thought': 'It\\'s so.', 'action': None, 'final_answer': 'Fine.'}", FINE),
        ("{'thought': 'The user's id.', 'action': {'name': 'search', 'parameters': {'query': 'Ada's loom'}}}", query("Ada's loom")),
        (send("x", to="('a@example.com',)", more=', "urgent": True'), mail("x", urgent=True)),
        ('{"thought": "x", "final_answer": """Two\n"lines" here"""}', answer('Two\n"lines" here')),
        ('{thought: "x", action: {name: "getRole", parameters: {user_id: 7}}}', R7),
        (act("search", "{'query': 'None', 'limit': None}"), query("None")),
        (act("getRole", "{'user_id': 3 + 4}"), RETRY),
    ],
    "trailing_comma": [
        (act("getRole", '{"user_id": 7,},'), R7),
        (f'{{"action": [{BARE7}, {BARE8},\n],\n}}', both(R7, R8)),
        (f"{STEP7},", R7),
        (act("search", '{"query": "a,}", }'), query("a,}")),
        (act("search", '{"query": "a",, "limit": 2}'), RETRY),
        (act("search", '{"query": "a", "limit": 1,000}'), RETRY),
    ],
    "comments": [
        (act("getRole", '{/* the "id" } */ "user_id": 7}'), R7),
        (act("search", '{"query": "a /* b */ #c" // it\'s "a"\n}'), query("a /* b */ #c")),
        (act("search", '{"query": "a",\n// "limit": 9\n}'), query("a")),
        (f"// next step\n{STEP7} // done", R7),
        (f"# next step\n{STEP7}", R7),
        (act("calculator", '{"expression": 7 // 2\n}'), RETRY),
        (act("search", '{"query": "a"/* b */, "limit": 2 // 2 will do\n}'), query("a", limit=2)),
    ],
    "raw_newline": [
        (send("a\r\n\tb"), mail("a\r\n\tb")),
        (send("Notes\nObservation: wet\nFinal Answer: dry"), mail("Notes\nObservation: wet\nFinal Answer: dry")),
        (say("Tags:\n</think>\nends it"), answer("Tags:\n</think>\nends it")),
        (say("```py\nget_time()\n# x\n```"), answer("```py\nget_time()\n# x\n```")),
        (say("a\\nb\nc"), answer("a\nb\nc")),
    ],
    "inner_quotes": [
        (say('Pick "a", "b", or "c".'), answer('Pick "a", "b", or "c".')),
        (ask('"exact phrase"'), query('"exact phrase"')),
        (say('Use {"a": "b", "c": "d"} here.'), answer('Use {"a": "b", "c": "d"} here.')),
        (say('Type "}" to close.'), RETRY),
        (act("search", '{"query": "a" "limit": "2"}'), RETRY),
        (act("search", '{"query": "the "best", "limit": 2}'), RETRY),
        (act("search", '{"query": "27" monitor", "limit": 2}'), query('27" monitor', limit=2)),
        (send("x", to='["a@example.com" "b@example.com"]'), RETRY),
        (ask('a"+name+"b'), RETRY),
        (say('他说："好"，然后走了。'), answer('他说："好"，然后走了。')),
        (say('Join "#general" now')[:-1] + "\n}", answer('Join "#general" now')),
        (say('Run print("hi") on 6", 8" pipes'), answer('Run print("hi") on 6", 8" pipes')),
        (say('Status "open": nobody has it'), answer('Status "open": nobody has it')),
    ],
    "fullwidth_syntax": [
        ("{“thought”：“查”，“action”：{“name”：“getRole”，“parameters”：{“user_id”：7}}}", R7),
        ("{“thought”: “好”, “final_answer”: “他说“行”，就走了。”}", answer("他说“行”，就走了。")),
        ("｛＂final_answer＂：＂甲：乙，｛丙｝＂｝", answer("甲：乙，｛丙｝")),
        ('{"thought": "查”，"action": {"name": "get_time"}}', RETRY),
        ('search（query="茶，水"，limit=2）', query("茶，水", limit=2)),
        (send("x", to='["a@example.com"，"b@example.com"]'), mail("x", to=["a@example.com", "b@example.com"])),
        (send("x", to='["a@example.com"、"b@example.com"]'), RETRY),
    ],
    "backslash": [
        *((ask(text), query(text)) for text in (
            r"C:\new\table.txt", r"D:\temp", r"open D:\reports\new\budget.xlsx now", r"C:\Users\nina\u1\t2.log",
            r"C:\Program Files\node\bin", r"\\files\team\notes", r"\d+\.\d{2}\b", r"\bcat\b", r".\build\tests",
            r"E:\资料\new\报告.docx", r"%APPDATA%\npm\node_modules", r"HKLM\Software\test",
        )),
        *((say(text), answer(text)) for text in (
            r"$\frac{1}{2}$", r"3 \times 4", r"$\theta \neq \beta$", r"\(E = h\nu\)", r"\left(x \to 0\right)", r"5 \text{ kg}", r"\boxed{7}",
        )),
        (say(r"Steps:\n1. \(x\)\n\nDone"), answer("Steps:\n1. \\(x\\)\n\nDone")),
        (say(r"\\(\frac{1}{2}\\)"), answer(r"\(\frac{1}{2}\)")),
        (say(r"\\frac{1}{2} in C:\\new"), answer(r"\frac{1}{2} in C:\new")),
        (say(r"See C:\Data\a.txt\nThanks"), answer("See C:\\Data\\a.txt\nThanks")),
        (say(r"See C:\Data\nThanks"), RETRY),
        (say(r"Take \(x\)\nthen stop"), RETRY),
        (ask("C:\\Data\\"), RETRY),
        (ask(r"logs\today.txt"), RETRY),
    ],
    "stray_ending": [
        (f"{STEP7}}}}}", R7),
        (f"{STEP7}</s>", R7),
        (f"{OK}<|im_end|>\n<|im_start|>user\nMore<|im_end|>\n<|im_start|>assistant\n{STEP8}", FINE),
        (f"{STEP7}\n```\n<|eot_id|>", R7),
        (f"{OK}。<｜end▁of▁sentence｜>", FINE),
        (f"{STEP7};", R7),
        (f'{OK}"', FINE),
        (f"{STEP7}\n{STEP7}", R7),
        ('{"action": {"name": "search", "parameters": {"query": "a"}}}, "limit": 2}', RETRY),
        ('{"action": {"name": "search", "parameters": {"query": "a"}, "limit": 2}}', RETRY),
        ('{"action": {"name": "search", "parameters": {"query": "a"}}, "limit": 2}', RETRY),
    ],
    "args_as_string": [
        (act("getRole", "\"{'user_id': 7}\""), R7),
        (act("get_time", '"{}"'), TIME),
        (act("search", '"{"query": "a b"}"'), query("a b")),
        (act("search", r'"{\"query\": \"C:\\\\new\"}"'), query(r"C:\new")),
        (act("search", r'"{\"query\": \"cut"'), RETRY),
        (act("search", r'"query=\"a\", limit=2"'), query("a", limit=2)),
        (act("search", '"query: a"'), RETRY),
        (act("search", r'"\"{\\\"query\\\": \\\"a\\\"}\""'), query("a")),
        (r'{"tool_calls": [{"id": "c1", "type": "function", "function": {"name": "getRole", "arguments": "{\"user_id\": 7}"}}]}', R7),
    ],
    "answer_with_code": [
        (say(r"<tool_call>{\"name\": \"get_time\"}</tool_call>"), answer('<tool_call>{"name": "get_time"}</tool_call>')),
        (f"Here:\n{say('[TOOL_CALLS]get_time[ARGS]{}')}", answer("[TOOL_CALLS]get_time[ARGS]{}")),
        ('Final Answer: Use\n```json\n{"retries": 4}\n```', answer('Use\n```json\n{"retries": 4}\n```')),
        (r'final_answer(text="Run\nget_time()\n# twice")', answer("Run\nget_time()\n# twice")),
        (say(r"print(\"a\\n\")"), answer(r'print("a\n")')),
        (say(r"Action: search\nAction Input: x"), answer("Action: search\nAction Input: x")),
    ],
    "key_synonyms": [
        ('{"action": "getRole", "action_input": {"user_id": 7}}', R7),
        ('{"Thought": "x", "Action": "search", "Action Input": "looms"}', query("looms")),
        ('{"reasoning": "x", "tool_name": "getRole", "tool_input": {"user_id": 7}}', R7),
        ('{"thought": "x", "answer": "Fine."}', FINE),
        ('{"answer": "Fine."}', FINE),
        ('{"thought": "x", "action": {"name": "final_answer", "parameters": {"answer": "Fine."}}}', FINE),
        ('{"thought": "x", "action": "final_answer", "final_answer": "Fine."}', FINE),
        ('{"thought": "x", "action": {"name": "search", "query": "a", "limit": 2}}', query("a", limit=2)),
        ('{"thought": "x", "action": {"getRole": {"user_id": 7}}}', R7),
        (r'{"thought": "x", "final\_answer": "Fine."}', FINE),
        ('{"action": "tool_call", "name": "getRole", "arguments": {"user_id": 7}}', R7),
        ('{"thought": "x", "action": {"final_answer": "Fine."}}', FINE),
    ],
    "hermes": [
        (f"<tool_call>{BARE7}</tool_call><tool_call>{BARE8}</tool_call><|im_end|>", both(R7, R8)),
        ('<tool_call>\n{"name": "search", "arguments": {"query": "</tool_call> tag"}}\n</tool_call>', query("</tool_call> tag")),
        (f"<tool_call>{BARE7}</tool_call>\n<tool_call>getRole 8</tool_call>", RETRY),
        (f"<tool_call>\n```json\n{BARE7}\n```\n</tool_call>", R7),
        ("<tool_call>search\n<arg_key>query</arg_key>\n<arg_value>007</arg_value>\n<arg_key>limit</arg_key>\n<arg_value>2</arg_value>\n</tool_call>", query("007", limit=2)),
        ("<tool_call>get_time</tool_call>", TIME),
        (f"{BARE7}\n</tool_call>", R7),
    ],
    "qwen_xml": [
        (qwen("getRole", user_id=7) + "\n" + qwen("get_time"), both(R7, TIME)),
        (qwen("search", query='  {"a": 1} C:\\new &amp; </think>'), query('  {"a": 1} C:\\new &amp; </think>')),
        (qwen("send_email", to="['a@example.com']", subject="Hi", body="true", urgent="True"), mail("true", urgent=True)),
        (qwen("getUser", user="1.10"), call("getUser", user="1.10")),
        ("<function=search><parameter=query>a\n<parameter=limit>2</parameter></function>", RETRY),
        ('<minimax:tool_call><invoke name="getRole">\n<parameter name="user_id">7</parameter>\n</invoke></minimax:tool_call>', R7),
    ],
    "mistral": [
        ('[TOOL_CALLS]getRole[ARGS]{"user_id": 7}[TOOL_CALLS]get_time[ARGS]{}</s>', both(R7, TIME)),
        ('[TOOL_CALLS]getRole[CALL_ID]a1B2c3D4e[ARGS]{"user_id": 7}', R7),
        ('On it.[TOOL_CALLS]getRole{"user_id": 7}', R7),
        (f'[TOOL_CALLS][{BARE7[:-1]}, "id": "a1B2c3D4e"}}, {BARE8}]', both(R7, R8)),
        ('[TOOL_CALLS]search[ARGS]{"query": "[TOOL_CALLS]get_time[ARGS]{}"}', query("[TOOL_CALLS]get_time[ARGS]{}")),
        (f"[TOOL_CALLS][{BARE7}][TOOL_RESULTS]x[/TOOL_RESULTS][TOOL_CALLS][{BARE8}]", R7),
    ],
    "llama_python_tag": [
        (f"<|python_tag|>{BARE7}; {BARE8}<|eom_id|>", both(R7, R8)),
        ('{"type": "function", "name": "getRole", "parameters": {"user_id": "7"}}<|eot_id|>', R7),
        ('<function=getRole>{"user_id": 7}</function><|eot_id|>', R7),
        ("<|python_start|>[getRole(user_id=7), get_time()]<|python_end|><|eot|>", both(R7, TIME)),
        ("<|python_tag|>import os\nget_time()", RETRY),
        ('<|python_tag|>brave_search.call(query="a")', RETRY),
    ],
    "deepseek_tokens": [
        (f'{BEGIN}getRole{SEP}{{"user_id": 7}}{END}{BEGIN}getRole{SEP}{{"user_id": 8}}{END}', both(R7, R8)),
        (f'{BEGIN}function{SEP}search\n```json\n{{"query": "``` {END}"}}\n```{END}', query(f"``` {END}")),
        (f'{BEGIN}get_time{SEP}{{}}{END}<｜tool▁calls▁end｜><｜tool▁outputs▁begin｜>9:00{BEGIN}getRole{SEP}{{"user_id": 8}}', TIME),
        ('<|tool_calls_section_begin|><|tool_call_begin|>functions.getRole:0<|tool_call_argument_begin|>{"user_id": 7}<|tool_call_end|><|tool_calls_section_end|>', R7),
        ('<｜DSML｜function_calls>\n<｜DSML｜invoke name="getRole">\n<｜DSML｜parameter name="user_id" string="false">7</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>', R7),
        ("<start_function_call>call:search{query:<escape>a, \"b\"<escape>,limit:2}<end_function_call>", query('a, "b"', limit=2)),
        ('<|tool_call>call:search{query:<|"|>a<|"|>}<tool_call|>', query("a")),
    ],
    "harmony": [
        (f"<|channel|>analysis<|message|>Maybe {STEP8}<|end|><|start|>assistant{TO7}<|call|>", R7),
        (f"{TO7}<|call|><|start|>functions.getRole to=assistant<|channel|>commentary<|message|>x<|end|><|start|>assistant<|channel|>final<|message|>{OK}", R7),
        (f"{TO7}<|end|><|start|>assistant<|channel|>final<|message|>{OK}", R7),
        (f"<|channel|>analysis<|message|>{STEP8}<|end|>", RETRY),
        (f"analysisWe might {STEP8}.assistantfinal{OK}", FINE),
        (f"analysiswe might {STEP8}", RETRY),
        (f"<|channel|>commentary<|message|>Checking.<|end|><|start|>assistant{TO7}", R7),
        ('<|channel|>analysis to=functions.getRole code<|message|>{"user_id":7}<|call|>', R7),
        (f"We could {STEP8}<|end|><|start|>assistant<|channel|>final<|message|>{OK}<|return|>", FINE),
        ('analysisNeed it.assistantanalysis to=functions.getRole json{"user_id": 7}', R7),
        (f"{TO7}<|call|><|start|>assistant{TO7.replace('7', '8')}<|call|>", both(R7, R8)),
    ],
    "python_call": [
        ("# Both.\ngetRole(user_id=7)\ngetRole(8)  # too\n", both(R7, R8)),
        ("```tool_code\nprint(default_api.getRole(user_id=7))\n```", R7),
        ('send_email(\n  to=["a@example.com"],\n  subject=\'Hi\',\n  body="""a\nb""",\n)', mail("a\nb")),
        ('getRole(user_id=getUser(user="a"))', RETRY),
        ('user = getUser(user="a")\nget_time()', RETRY),
        ('search(query="a"+"b")', RETRY),
        ('search(query=f"{x}")', RETRY),
        ("Sure:\nif late:\n    get_time()", RETRY),
        ("Sure:\nsetRole(user_id=7)\nget_time()", RETRY),
        ('get_time().hour', RETRY),
        (r'search(r"C:\new", limit=2)', query(r"C:\new", limit=2)),
        ('search("a", query="b")', RETRY),
        ('final_answer("Fine.")', FINE),
        ("final_answer(answer='Fine.')", FINE),
        ('final_answer("Fine.")\nget_time()', RETRY),
        ("get_time()\nthen getRole(user_id=7)", RETRY),
        ("1. getRole(user_id=7)\nget_time()", RETRY),
    ],
    "classic_react": [
        ('**Thought:** Look.\n**Action:** `search`\n**Action Input:** "a, b"', query("a, b")),
        ("Thought 1: Look.\nAction 1: search[old looms]", query("old looms")),
        ('Action: search\nAction Input:\n```json\n{"query": "a",\n "limit": 2}\n```', query("a", limit=2)),
        ("Thought: Done. Final Answer: Fine.", FINE),
        ("Action: get_time\nAction Input: None", TIME),
        ("Action: None\nFinal Answer: Fine.", FINE),
        ("思考：查一下。\n行动：getRole\n行动输入：7", R7),
        ('Action: search\nAction Input: query="a", limit=2', query("a", limit=2)),
        ("Action: search\nAction Input: a, limit=2", RETRY),
        ("Action: search\nAction Input: a\nI hope this works.", RETRY),
        ("Action: send_email\nAction Input: hello", RETRY),
        ("Action: getRole(7)", R7),
        ("Final Answer: 40\nAction: get_time\nAction Input: {}", RETRY),
        ("```\nThought: Done.\nFinal Answer: Fine.\n```<|im_end|>", FINE),
        ("Action: calculator\nAction Input: (1 + 2) * 3\nObserv", call("calculator", expression="(1 + 2) * 3")),
        ("Action: search\nAction Input: [draft] loom rules", query("[draft] loom rules")),
    ],
    "hallucinated_observation": [
        ('getRole(user_id=7)\nResult: clerk\ngetPrivilege(role="clerk")', R7),
        ('getRole(user_id=7)\n# Result: clerk\ngetPrivilege(role="clerk")', R7),
        ('getRole(user_id=7)\n# returns "clerk"\ngetPrivilege(role="clerk")', R7),
        ('getRole(user_id=7)\nfinal_answer(text="A clerk.")', R7),
        ("getRole(user_id=7)\nfinal_answer(text=result)", R7),
        (f"<tool_call>{BARE7}</tool_call>\n<tool_response>x</tool_response>\n<tool_call>{BARE8}</tool_call>", R7),
        (f'{STEP7}\n{{"observation": "clerk"}}\n{STEP8}', R7),
        (f'{STEP7[:-1]}, "observation": "clerk", "final_answer": "A clerk."}}', R7),
        (f"{STEP7}\n观察：文员\n<think>好</think>{OK}", R7),
        (f"{STEP7}\nThe tool says clerk.\n{OK}", R7),
        (f"{STEP7}\n{STEP8}", RETRY),
        ("Action: search\nAction Input: looms\nObservation: many\nFinal Answer: Many.", query("looms")),
    ],
    "final_answer_mention": [
        (f"I cannot give a Final Answer: yet.\n{STEP7}", R7),
        ("Thought: Before the Final Answer: I need the role.\nAction: getRole\nAction Input: 7", R7),
        ('{"thought": "Final Answer: clerk", "action": {"name": "get_time"}}', TIME),
        ("# Final Answer: not yet\nget_time()", TIME),
        (say("Write Final Answer: 4"), answer("Write Final Answer: 4")),
        ('Action: search\nAction Input: "Final Answer: origin"', query("Final Answer: origin")),
        ("Thought: Not there yet. Final Answer: comes later.\nAction: getRole\nAction Input: 7", RETRY),
    ],
    "final_answer_in_thought": [
        ('{"thought": "Final Answer: Fine."}', FINE),
        ('{"thought": "I know it, so final answer: Fine.", "action": {}}', FINE),
        ('{"thought": "查到了。最终答案：Fine.", "action": "None", "final_answer": null}', FINE),
        ('{"thought": "**Final Answer:** Fine.", "action": {"name": "", "parameters": {}}}', FINE),
        ('{"thought": "Too early for a Final Answer: I need the role."}', RETRY),
        ('{"thought": "Done. Final Answer:"}', RETRY),
        ('{"thought": "Final Answer: 3", "final_answer": "Fine."}', FINE),
        ('{"thought": "已经查到，Final Answer：Fine."}', FINE),
        ('{"thought": "还不能给出 Final Answer：角色未知。"}', RETRY),
    ],
    "unused_key_blank": [
        (f'{STEP7[:-1]}, "final_answer": null}}', R7),
        (f'{{"final_answer": "N/A", "action": {BARE7}}}', R7),
        ('{"action": {"name": null, "parameters": null}, "final_answer": "Fine."}', FINE),
        ('{"action": {"name": "none", "parameters": {}}, "final_answer": "Fine."}', FINE),
        ('{"action": "", "action_input": "", "final_answer": "Fine."}', FINE),
        ('{"thought": "x", "action": null, "final_answer": " "}', RETRY),
        (f'{{"final_answer": "A clerk.", "action": {BARE7}}}', RETRY),
        ('{"thought": "x", "action": null, "final_answer": null}', RETRY),
    ],
    "tool_name_variant": [
        *((act(name, '{"user_id": 7}'), R7) for name in ("get_role", "GETROLE", " getRole ", "getRole()", "tools.get-role")),
        (act("getRoles", '{"user_id": 7}'), RETRY),
        (act("admin.getRole", '{"user_id": 7}'), RETRY),
    ],
    "unknown_tool": [
        (act("web_search", '{"query": "a"}'), RETRY),
        ('delete_user(user="a")', RETRY),
        ("Action: browse\nAction Input: a\nObservation: b\nFinal Answer: c", RETRY),
        (f'{{"action": [{BARE7}, {{"name": "setRole"}}]}}', RETRY),
        (f'{BARE7}\n{{"name": "reboot", "arguments": {{}}}}', RETRY),
        ('Sure:\nreboot()\nfinal_answer(text="Done.")', RETRY),
        ('{"thought": "x", "action": {"name": "reboot"}, "final_answer": "Done."}', RETRY),
    ],
    "missing_argument": [
        (act("getRole", "{}"), RETRY),
        (act("getRole", '{"id": 7}'), RETRY),
        ("search()", RETRY),
        ("Action: search\nAction Input:", RETRY),
        (qwen("search", limit=2), RETRY),
        (act("search", '{"query": "a", "site": "b"}'), RETRY),
    ],
    "invalid_value": [
        *((act("getRole", f'{{"user_id": {value}}}'), RETRY) for value in ("7.5", "true", '"007"', "007", "NaN", "1e999", "[7, 8]", "9" * 30, '7, "user_id": 8')),
        (send("x", more=', "urgent": "maybe"'), RETRY),
        (ask("\\ud83c"), RETRY),
    ],
    "stringly_typed": [
        (act("getRole", '{"user_id": 7.0}'), R7),
        (act("getRole", '{"user_id": " 7 "}'), R7),
        (act("getUser", '{"user": 101}'), call("getUser", user="101")),
        (send("x", to=r'"[\"a@example.com\"]"', more=', "urgent": "TRUE"'), mail("x", urgent=True)),
        (send("x", to="\"['a@example.com']\""), mail("x")),
        (act("search", '{"query": "5", "limit": "5"}'), query("5")),
    ],
    "scalar_for_list": [
        ('send_email(to="a@example.com", subject="Hi", body="x")', mail("x")),
        (qwen("send_email", to="a@example.com", subject="Hi", body="x"), mail("x")),
        (send("x", to='"Ada <a@example.com>"'), mail("x", to=["Ada <a@example.com>"])),
        (send("x", to='"a@example.com, b@example.com"'), RETRY),
        (send("x", to='"a@example.com and b@example.com"'), RETRY),
        (send("x", to='""'), RETRY),
    ],
    "truncated": [
        (STEP7[:-3], RETRY),
        (f'{{"action": [{BARE7}, {{"name": "getRo', RETRY),
        (f"<tool_call>{BARE7}</tool_call>\n<tool_c", RETRY),
        ("getRole(user_id=7)\ngetRo", RETRY),
        (qwen("search", query="a").partition("</function>")[0], RETRY),
        ('Action: search\nAction Input: "old lo', RETRY),
    ],
    "empty": [(text, RETRY) for text in ("{}", "[]", "```json\n```", "<think></think>", "<|im_end|>", "null")],
    "no_decision": [
        ("The role is clerk.", RETRY),
        ("# I should look it up.", RETRY),
        ('{"user_id": 7}', RETRY),
        ("Thought: I will call getRole(7) next.", RETRY),
        ("Thought: Done.\nFinal Answer:", RETRY),
        ('{"thought": "x", "action": "I will look it up."}', RETRY),
        (f"Thought: I might use {STEP7} later.", RETRY),
    ],
    "several_calls": [
        (f"[{BARE7}, {BARE8}]", both(R7, R8)),
        (f"{BARE7}\n{BARE8}", both(R7, R8)),
        ('{"thought": "x", "actions": ["getRole(7)", "get_time()"]}', both(R7, TIME)),
        (f'{{"action": [{BARE7}, {BARE7}]}}', both(R7, R7)),
        ("getRole(user_id=7); get_time()", both(R7, TIME)),
        ("# First.\ngetRole(user_id=7)\n# Second.\nget_time()", both(R7, TIME)),
        (f'{{"action": {BARE7}, "action": {BARE8}}}', RETRY),
        (f'{{"action": [{BARE7}, {{"parameters": {{"user_id": 8}}}}]}}', RETRY),
    ],
    "no_argument_tool": [
        *((act("get_time", value), TIME) for value in ("[]", '""', '"None"')),
        ('{"thought": "x", "action": "get_time"}', TIME),
        ("Thought: Look.\nAction: get_time", TIME),
        ("Action: get_time()\nAction Input: {}", TIME),
        (act("get_time", '{"zone": "UTC"}'), RETRY),
    ],
}
_MORE = [
    ("hermes", '<tool_call>{"name": "search", "arguments": {"query": "a"}}}</tool_call>', query("a")),
    ("hermes", f"I will check the time with get_time().\n<tool_call>{BARE7}</tool_call>", R7),
    ("hermes", f"Let me call getRole (for 7)\n<tool_call>{BARE7}</tool_call>", R7),
    ("hermes", f"<tools>\n{BARE7}\n</tools>", R7),
    ("qwen_xml", "<tool_call>\n<function=get_time>\n</tool_call>", TIME),
    ("qwen_xml", qwen("search", query="the <parameter=x> tag"), RETRY),
    ("qwen_xml", qwen("send_email", to='["a@example.com"]', subject="Hi", body="a\n\n  b\n"), mail("a\n\n  b\n")),
    ("mistral", '[TOOL_CALLS] getRole {"user_id": 7}', R7),
    ("harmony", 'commentary to=functions.getRole json{"user_id": 7}', R7),
    ("harmony", ' to=functions.get_time<|channel|>commentary<|message|>{}<|call|>', TIME),
    ("harmony", f"<|start|>assistant<|channel|>commentary to=assistant<|constrain|>json<|message|>{STEP7}", R7),
    ("harmony", f"<|channel|>analysis<|message|>Or {STEP8}<|channel|>final<|message|>{OK}", FINE),
    ("harmony", f"analysis We could {STEP8}.assistantfinal{OK}", FINE),
    ("harmony", f"<|channel|>analysis<|message|>Hm.<|end|>{OK}", FINE),
    ("classic_react", "Thought: a\r\nAction: getRole\r\nAction Input: 7\r\n", R7),
    ("classic_react", 'Action: getRole Action Input: {"user_id": 7}', R7),
    ("classic_react", "Action: search\nAction Input: 'old looms'\n\nObservation:", query("old looms")),
    ("classic_react", "Action: Final Answer\nAction Input: Fine.", FINE),
    ("classic_react", 'Action:\n```\n{"action": "getRole", "action_input": 7}\n```', R7),
    ("classic_react", "Thought: 好了\nFinal Answer：\n\nFine.", FINE),
    ("classic_react", "Final Answer: Notes:\nResult: wet\nAction: dry it well", answer("Notes:\nResult: wet\nAction: dry it well")),
    ("classic_react", "Final Answer: 4\nObservation: correct", RETRY),
    ("classic_react", "Thought: Done.\nFinal Answer: Fine.\nThought: Done.", RETRY),
    ("classic_react", "Thought: Go.\nAction: get_time\nObservation: 9:00\nFinal Answer: 9:00", TIME),
    ("classic_react", "Action: search\nAction Input: results: 2024", query("results: 2024")),
    ("classic_react", "Action: getUser\nAction Input: 007", call("getUser", user="007")),
    ("python_call", 'Thought: Look.\ngetRole(user_id=7)', R7),
    ("python_call", 'search(query="a", limit=2)<|eot_id|>', query("a", limit=2)),
    ("python_call", "I will look that up.\n\n```python\ngetRole(user_id=7)\n```\nOne moment.", R7),
    ("python_call", '{"thought": "x", "action": "search(query=\'a\', limit=2)"}', query("a", limit=2)),
    ("python_call", '{"thought": "x", "action": "[getRole(7), get_time()]"}', both(R7, TIME)),
    ("python_call", 'get_time()\nresult = getRole(7)', RETRY),
    ("python_call", 'getRole(user_id=7)\nsetRole(role)\n', RETRY),
    ("think_block", f"<think>Hm.</think>\n{STEP7}\n<think>Next.</think>\n{STEP8}", R7),
    ("think_no_open", f'The user said "hi {{". Use <tool_call> tags?\n</think>\n{STEP7}', R7),
    ("think_no_open", f"Hm.\n</think>\n{say('The </think> tag.')}", answer("The </think> tag.")),
    ("think_no_open", f"{STEP8}?</think>{STEP7}", R7),
    ("think_no_open", f"{say('40')} or {say('41')}?</think>{OK}", FINE),
    ("prose_around", f"Action: I will look up the role.\n{STEP7}", R7),
    ("prose_around", f"Here is my final answer:\n{OK}", FINE),
    ("prose_around", f"Final answer:\n```json\n{OK}\n```", FINE),
    ("prose_around", f'{STEP7}\nI expect something like {{"role": "clerk"}}', R7),
    ("prose_around", f'{OK}\nThe record was {{"name": "search", "hits": 3}}', RETRY),
    ("prose_around", f'Last time: {{"tool": "getUser", "result": 7}}\n{STEP7}', R7),
    ("prose_around", f"Earlier I sent {STEP8}\nNow:\n{STEP7}", RETRY),
    ("hallucinated_observation", f'{STEP7}\n{{"role": "clerk"}}\nFinal Answer: clerk', R7),
    ("hallucinated_observation", f'{STEP7} Observation: "clerk" {OK}', R7),
    ("hallucinated_observation", f'[{STEP7}, {{"observation": "x"}}, {OK}]', RETRY),
    ("hallucinated_observation", f'{STEP7}\nuser\nclerk\nassistant\n{OK}', R7),
    ("hallucinated_observation", f'{BARE7[:-1]}, "result": "clerk"}}', RETRY),
    ("inner_quotes", say('She said "go", "stay": odd'), answer('She said "go", "stay": odd')),
    ("inner_quotes", say('He is 5\'11" tall'), answer('He is 5\'11" tall')),
    ("inner_quotes", say('A "b "c" d" e'), RETRY),
    ("inner_quotes", send('<a href="x.html">go</a>'), mail('<a href="x.html">go</a>')),
    ("inner_quotes", say('编号为1"甲"的'), RETRY),
    ("stray_ending", f"{OK}\n\n{{", RETRY),
    ("stray_ending", f"{OK}\nassistant", FINE),
    ("stray_ending", f"{STEP7}<|endoftext|>Human: {OK}", R7),
    ("stray_ending", f"{STEP7})", R7),
    ("key_synonyms", '{"thought": "x", "function": "getRole", "params": {"user_id": 7}}', R7),
    ("key_synonyms", '{"thought": "x", "action": "Final Answer", "action_input": {"a": 1, "b": 2}}', answer('{"a": 1, "b": 2}')),
    ("key_synonyms", '{"thought": "x", "action": "Final Answer", "action_input": {"total": 1}}', answer('{"total": 1}')),
    ("final_answer_in_thought", '{"thought": "x", "action": "Final Answer: Fine."}', FINE),
    ("final_answer_in_thought", '{"thought": "Final Answer: Fine.", "action": {"name": "Final Answer", "parameters": {}}}', FINE),
    ("unused_key_blank", f'{{"action": {BARE7}, "final_answer": false}}', R7),
    ("unused_key_blank", '{"action": false, "final_answer": "Fine."}', FINE),
    ("no_decision", '{"thought": "x", "final_answer": false, "action": null}', answer("false")),
]
# fmt: on
for _kind, *_row in _MORE:
    _KINDS[_kind].append(tuple(_row))

HARDER = [
    {"id": f"{kind}-h{n}", "kind": kind, "reply": reply, "finish_reason": "stop", "expect": expect}
    for kind, rows in _KINDS.items()
    for n, (reply, expect) in enumerate(rows, 1)
]
