"""Passwords and other secrets are dropped as a record is read, so nothing later can leak them."""

import re
from functools import lru_cache
from typing import Any

from react_graph_tools.errors import SetupError

MAX_DEPTH = 20

_ANYWHERE = re.compile(
    r"passw|passphrase|passcode|passkey|pwd|secret(?!ar)|token|credential|hash(?!tag)|cookie"
    r"|(api|access|private|priv|ssh|signing|auth|license|encryption|recovery)key|totp|hotp"
    r"|(recovery|backup|access|security|reset|activation|verification|scratch)code"
    r"|securityanswer|sessionid|socialsecurity|cardnumber|creditcard|authorization"
    r"|kennwort|motdepasse|contrase[nñ]a|wachtwoord|пароль|パスワード|비밀번호"
    r"|密码|密碼|口令|密钥|密鑰|秘钥|私钥|令牌|密保|凭证|凭据|身份证"
)
# Too short to look for inside a word: "pin" is in "shipping".
_WHOLE_WORD = re.compile(
    r"\b(pass|pw|psw|pswd|psk|pin|pincode|otp|salt|seed|keys?|jwt|bearer|auth|creds?|ssn|cvv"
    r"|senha|mdp|md5|sha\d*|bcrypt|digest)\b"
)
_SECRET_VALUE = re.compile(
    r"\$(1|2[abxy]?|5|6|y|argon2\w*|scrypt|pbkdf2[\w-]*)\$|pbkdf2_\w+\$|otpauth://"
    r"|\{(S?SHA\d*|S?MD5|CRYPT|ARGON2|PBKDF2[\w-]*)\}|-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|://[^/\s:@]*:[^/\s@]+@"
)
_LABELS = frozenset({"name", "key", "type", "field"})


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    parts = re.findall(r"[^\W_\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return bool(
        _ANYWHERE.search("".join(parts)) or _WHOLE_WORD.search(" ".join([*parts, name.lower()]))
    )


def without_secrets(value: Any, depth: int = 0) -> Any:
    """A copy with no secret and no empty field at any depth. None if nothing is left."""
    if depth > MAX_DEPTH:
        raise SetupError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        return None if _SECRET_VALUE.search(value) else value.strip() or None
    if isinstance(value, list):
        items = (without_secrets(item, depth + 1) for item in value)
        return [item for item in items if item is not None] or None
    if isinstance(value, dict):
        if depth and _is_labelled_secret(value):
            return None
        pairs = ((k, without_secrets(v, depth + 1)) for k, v in value.items() if not is_secret(k))
        return {key: item for key, item in pairs if item is not None} or None
    return value


def _is_labelled_secret(entry: dict[str, Any]) -> bool:
    """Some exports hold attributes as {"name": "password", "value": ...}."""
    return any(key.lower() in _LABELS and is_secret(str(label)) for key, label in entry.items())
