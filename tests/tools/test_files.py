import gzip
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_graph_tools.errors import SetupError
from react_graph_tools.files import decode, read_text

CHINESE = [
    "张伟",
    "李",
    "谢伟",
    "史萍",
    "朱喆强",
    "王喆",
    "朱镕基",
    "IT部",
    "name = '陈静'\n",
    "使用Python编程",
    "101,alice,财务部\n102,José,人事部\n",
    "這份文件說明員工請假的規則與報銷流程。",
]
WESTERN = [
    "José Müller",
    "Müller",
    "Jürgen",
    "Größe",
    "Conceição",
    "AÇÃO",
    "éléphant",
    "Ångström",
    "Hämäläinen",
    "O’Brien",
    "“quoted” – €5",
    "£100",
    "à",
]


@pytest.mark.parametrize("text", CHINESE)
def test_short_gb18030_is_read_as_chinese(text):
    assert decode(text.encode("gb18030")) == text


@pytest.mark.parametrize("text", WESTERN)
def test_short_windows_1252_is_read_as_western(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_is_read_with_and_without_a_mark(encoding, mark):
    for text in [
        *CHINESE,
        *WESTERN,
        "a",
        "一个",
        "Привет",
        "два",
        "θɪŋk",
        "±½",
        "þú",
        "5 µΩ",
        "こんにちは world",
        "ok 👍",
    ]:
        assert decode(f"{mark}{text}\r\n".encode(encoding)) == f"{text}\n"


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be", "gb18030"])
def test_other_marks_are_understood(encoding):
    assert decode("\ufeffZoë 张".encode(encoding)) == "Zoë 张"


def test_utf16_with_no_ascii_and_no_mark_is_read():
    text = "员工每年有十五天带薪年假。"
    assert decode(text.encode("utf-16-le")) == decode(text.encode("utf-16-be")) == text


def test_every_line_end_becomes_a_newline():
    assert decode(b"a\r\nb\rc\n") == "a\nb\nc\n"
    assert decode(b"") == ""


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (random.Random(0).randbytes(4000), "binary"),
        (bytes(100), "binary"),
        (gzip.compress(b"text"), "gzip"),
        (b"PK\x03\x04workbook", "Office"),
        ("标题\n你好，世界".encode()[:-1], "UTF-8, but line 2"),
        ("a\nb".encode("utf-16")[:-1], "UTF-16-LE, but line 2"),
        ("Иван Петров, бухгалтер".encode("cp1251"), "save it as UTF-8"),
        ("これは日本語の文書です。".encode("shift_jis"), "save it as UTF-8"),
        ("這份文件說明員工請假的規則與報銷流程。".encode("big5"), "save it as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_readable_text_is_refused_with_the_cause(data, cause):
    with pytest.raises(SetupError, match=cause):
        decode(data)


@given(st.binary())
def test_any_bytes_give_text_or_a_setup_error(data):
    try:
        assert "\r" not in decode(data)
    except SetupError as error:
        assert "\n" not in str(error)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "big").write_text("x" * 11)
    (tmp_path / "blob").write_bytes(bytes(8))
    os.mkfifo(tmp_path / "pipe")
    causes = {"big": "limit is 10", "blob": "binary", "pipe": "regular", "gone": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(SetupError, match=f"{name}: .*{cause}"):
            read_text(tmp_path / name, max_bytes=10)
    with pytest.raises(SetupError, match="folder"):
        read_text(tmp_path)
    assert read_text(tmp_path / "big", max_bytes=11) == "x" * 11
