"""Spot credentials in text, so that they are never stored.

A secret has a vendor's shape, or stands where a credential goes and is not a placeholder or a name.
Each pattern runs only when one of its cue words is present, and every repeat in it is bounded.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache

_compile: Callable[[str], re.Pattern[str]] = cache(re.compile)  # compiled on first use: imports stay cheap

INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200c\u200d\u2060"))

# kind, lower-case cues, shape. The group is the part that must not be a placeholder.
_VENDORS = (
    (
        "private key",
        "private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?s:.){0,160}?([\w+/]{20})",
    ),
    ("private key", "age-secret-key-", r"AGE-SECRET-KEY-(\w{40})"),
    ("AWS access key", "akia|asia", r"(?:AKIA|ASIA)([A-Z0-9]{16})\b"),
    ("GitHub token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"(?:gh[pousr]|github_pat)_(\w{20,99})"),
    ("GitLab token", "glpat-|gldt-|glrt-|glptt-", r"gl(?:pat|dt|rt|ptt)-([\w-]{16,99})"),
    ("Stripe key", "k_live_|k_test_|whsec_", r"(?:[sr]k_(?:live|test)|whsec)_([A-Za-z0-9]{16,99})"),
    ("Slack token", "xox|xapp-", r"(?:xox[abeprs]|xapp)-(\d[\w-]{14,99})"),
    ("webhook secret", "hooks.slack.com", r"hooks\.slack\.com/\w{1,12}/T\w{2,15}/\w{2,15}/(\w{16,40})"),
    ("webhook secret", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d{6,22}/([\w-]{30,99})"),
    ("Google key", "aiza|gocspx-|ya29.", r"(?:AIza|GOCSPX-|ya29\.)([\w-]{24,99})"),
    ("API key", "sk-", r"sk-(?:(?:ant|proj|svcacct|admin|or)-([\w-]{24,99})|([A-Za-z0-9]{20,99}))"),
    ("SendGrid key", "sg.", r"SG\.([\w-]{16,32}\.[\w-]{16,64})"),
    ("registry token", "npm_|hf_|rubygems_", r"(?:npm|hf|rubygems)_([A-Za-z0-9]{28,99})"),
    ("registry token", "pypi-ag|dckr_pat_", r"(?:pypi-Ag|dckr_pat_)([\w-]{20,99})"),
    ("Vault token", "hvs.|hvb.", r"hv[sb]\.([\w-]{20,99})"),
    (
        "API key",
        "shpat_|shpss_|_v1_|lin_api_|gsk_|xai-|sbp_|glsa_|ntn_|pplx-|dapi|dp.pt.|sq0",
        r"(?:shp(?:at|ss)_|do[opr]_v1_|lin_api_|gsk_|xai-|sbp_|glsa_|ntn_|pplx-|dapi|dp\.pt\.|sq0(?:atp|csp)-)"
        r"([A-Za-z0-9]{22,99})",
    ),
    ("API key", "nrak-|pmak-|figd_|r8_|sb_secret_", r"(?:NRAK-|PMAK-|figd_|r8_|sb_secret_)([\w-]{24,99})"),
    ("API key", "key-|-us", r"key-([0-9a-f]{32})\b|([0-9a-f]{32})-us\d"),
    ("token in a URL", "@", r"https?://(?:[0-9a-f]{32}:)?([0-9a-f]{32,40})@"),
    (
        "token in a URL",
        "infura.io/|alchemy.com/|pagerduty.com/|/incomingwebhook/|/hooks/catch/",
        r"(?:(?:infura\.io|alchemy\.com)/(?:ws/)?v\d|pagerduty\.com/integration|IncomingWebhook)/([\w-]{30,99})"
        r"|zapier\.com/hooks/catch/\d{1,12}/(\w{6,40})",
    ),
    ("token in a URL", "signature=|appid=", r"(?i:signature|(?<=[?&])appid)=([A-Za-z0-9%+/]{32,99})"),
    ("Twilio token", "twilio", r"AC[0-9a-f]{32}`?(?: / |[:/])`?([0-9a-f]{32})\b"),
    ("Mapbox token", "sk.eyj", r"sk\.eyJ[\w-]{8,300}+\.([\w-]{10,99})"),
    (
        "private key",
        "ls0tls1crudjti",
        r"(?i:key[\w-]{0,8})[\"']?: [\"']?LS0tLS1CRUdJTi(?!BQVUJM|BDRVJU)(\w{20})",
    ),
    ("API token", "atatt|sntry|tskey-", r"(?:ATATT|sntry[su]_|tskey-)([\w=-]{28,99})"),
    ("bot token", ":aa", r"(?:bot)?\d{8,10}:AA([\w-]{30,40})"),
    ("signed token", ".eyj", r"eyJ[\w-]{8,300}+\.eyJ[\w-]{4,4000}+\.([\w-]{10,99})"),
)

# Places where only a password can stand.
_POSITIONS = (
    ("@", r"://(?P<user>[^\s:/@]{0,99}+):(?P<value>[^\s/]{1,200})@[\w\[${<]"),
    ("mysql|mariadb", r"\b(?:mysql\w{0,8}|mariadb)\b[^\n|;]{0,160}? -p(?P<value>\S{3,99})"),
    ("sshpass|mongo", r"\b(?:sshpass|mongo(?:sh|dump|restore))\b[^\n|;]{0,160}? -p (?P<value>\S{3,99})"),
    (" login", r"\b(?:docker|podman|az) login\b[^\n|;]{0,160}? -p (?P<value>\S{3,99})"),
    ("sqlcmd", r"\bsqlcmd\b[^\n|;]{0,160}? -P ?(?P<value>\S{3,99})"),
    ("-storepass|-keypass", r" -(?:store|key)pass (?P<value>\S{3,99})"),
    ("@tcp(", r"\b(?P<user>\w{1,40}+):(?P<value>[^\s@]{3,99}+)@tcp\("),
    # A user and a password in one breath: "log in with admin / ...".
    ("login|log in|sign in|cred",
     r"\b(?i:log ?in|sign in|creds|credentials)\b[^\n]{0,40}?(?i:is|are|with|as|:) "
     r"`?(?P<user>[a-z][\w.@-]{1,40}+)`?(?: / |:)`?(?=\S{0,40}[A-Z!#@])(?=\S{0,40}[a-z])(?=\S{0,40}\d)"
     r"(?P<value>[^\s/:]{8,40}+)(?!\S)"),
    # A line of .pgpass: host, port, database, user and password.
    (":543|:643|:*:",
     r"(?<![^\s`'\"])[\w.*/-]{1,99}+:(?:[56]43\d|\*):(?:\*|[A-Za-z_][\w-]{0,62}+):"
     r"(?P<user>\*|[A-Za-z_][\w.@-]{0,62}+):(?P<value>\S{3,99})"),
    ("redis-cli", r"\bredis-cli\b[^\n|;]{0,160}? -a (?P<value>\S{3,99})"),
    ("curl", r"\bcurl\b[^\n|;]{0,300}? (?:-u ?|--user[ =])['\"]?(?P<user>[^\s:]{1,99}+):(?P<value>\S{3,99})"),
    ("identified by", r"(?i)identified by (?P<value>['\"]\S{3,99})"),
    ("requirepass", r"\brequirepass (?P<value>(?![a-z]{1,12}\b)\S{6,99})"),
    ("<password>", r"(?i)<password>(?P<value>[^<\s]{3,99})</"),
)  # fmt: skip

_PASSWORD_NAMES = "pwd|_pw|senha|contraseña|wachtwoord|hasło|пароль|パスワード|密码|密碼|비밀번호|mật khẩu"
_KEY_NAMES = "secret|token|key|credential|creds|auth|bearer|salt|cookie|sig|токен|ключ|トークン|密钥"
_NAME_CUES = f"pass|{_PASSWORD_NAMES}|{_KEY_NAMES}"
_NAME = (
    rf"(?i)(?:(?P<password>pass(?:word|wort|wd|phrase|code|e)?|{_PASSWORD_NAMES})"
    rf"|key_base|credentials|{_KEY_NAMES})(?![a-z])"
)
_WHOSE = "for|of|on|in|от|для|für|de|del|du|do|da"
_VALUE = (
    rf"(?i)(?P<aside> (?:to|{_WHOSE})(?: [\w.@/'-]{{1,40}}+(?<!\.)){{1,5}}?"
    r"| \([^)\n]{1,40}\)| value)??"
    r"[\\\"'`*\]]{0,3}"
    r"(?:\s{0,40}+(?P<sign>:=|=>|[:=：])"
    r"|(?: (?:is|was|now|set|changed|reset|rotated|to|est|ist|lautet|es|é|là|[-—→]|->)(?=:? )){1,4}+:?"
    rf"|[は是为는]|(?(aside)(?!)|[ \t](?!(?:{_WHOSE}|value) |\()))[ \t*]{{0,40}}+"
    r"(?:\\?(?P<quote>[\"'`“‘])(?P<quoted>[^\"'`”’\n]{1,200}+)|(?P<bare>[!#-&(-+\--_a-~]{1,100}+))"
)
# However the sentence, table or call is built, a generated string soon after one of these is its value.
_SURE_NAME = r"(?i)(?:(?:api|secret|access|auth|bot)[ _-]?(?:key|token)|secret|password|\b(?:the|our) token)$"
_SOON_AFTER = r"(?:[^\n.;]|\n *+(?=value:)){1,60}?(?<=[\s'\"`|])([A-Za-z0-9]{16,200}+)(?![\w/(-])"
# The value comes first: "use ... as the admin password".
_VALUE_BEFORE = (
    r"(?<!\S)(?P<value>\S{8,200}+) (?:is|as) (?:the|our|my|its|your)"
    r"(?: (?!(?:that|which|for|of|in|on|to|with|the|an?) )[\w-]{1,20}+){0,3}? $"
)
_ENDS_PHRASE = r"\s*(?:$|[.,;:!)\n])| (?:for|of|on|in|to|when|and)\b"
_NOT_SECRET_NAME = (
    r"(?i)(?:public|pub|publishable|primary|foreign|cache|idempotency|partition|sort|gpg|pgp|kms|host|site|"
    r"object|s3|routing|dedup\w*|lookup|redis|page|next|continuation|design|row|shard)[ _-]?$"
)
_PLACEHOLDER = (
    r"(?i)^(?:\$[{(]|\$[a-z_]+\d?$|\$env:|%\w+%|%[(s]|[{<\[(]|#\{|[/~]|\./|arn:|vault:|ENC\[|!\w+$)|"
    r"://|x{4}|\*{3}|\.{3}|…|•|^(.)\1*$|(?<![a-z])(?:your|my[_-]|here$|dummy|sample|insert|replace)|"
    r"^[a-z]+[_-]pass(?:word)?$|example|change_?-?(?:me|it|this)|redacted|placeholder|\{\{"
)
_STOCK_WORDS = frozenset(
    "password passwd pass pwd pw secret token key mypassword mysecret mysecretpassword yourpassword postgres "
    "root admin guest test user dev none null nil true false yes no empty blank unset str string text bytes "
    "int bool boolean varchar secretstr optional mandatory default unknown same see ask bcrypt scrypt "
    "argon2 argon2id pbkdf2 sha256 sha-256 sha512 scram-sha-256 base64 utf-8 oauth2 1password vault "
    "bitwarden keychain env todo tbd write read hidden plaintext always never auto required prompt enabled "
    "disabled".split()
)
_CODE = r"[A-Za-z_$][\w$]*(?:(?:\.|::|->|\?\.)[A-Za-z_]\w*)*[(\[].*|[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]+)+!?"
_METHOD = r"(?i)(?:base|sha|aes|rsa|md|ed|argon|pbkdf|utf|http)-?\d+(?:-[a-z]+)*"
_VARIABLE = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_QUANTITY = (
    r"(?i)[<>=~]*v?\d{1,4}(?:[.:/-]\d+)*\+?-?(?:[a-z]{1,2}|bits?|bytes?|char\w*|digits?|days?|hours?|min\w*)?"
)


def find_secret(text: str) -> str | None:
    """The kind of the first secret in the text, or None. Never the value."""
    if not text.isascii():  # as pasted from a page or a chat
        text = unicodedata.normalize("NFKC", text).translate(INVISIBLE)
    lower = text.lower()
    for kind, cues, shape in _VENDORS:
        if _cued(cues, lower):
            for match in _compile(r"(?<![A-Za-z0-9])" + shape).finditer(text):
                if not _is_placeholder(match[match.lastindex or 0]):
                    return kind
    for cues, shape in _POSITIONS:
        if _cued(cues, lower):
            for match in _compile(shape).finditer(text):
                value = _trim(match["value"])
                if value != match.groupdict().get("user") and not _is_reference(value):
                    return "password"
    if "basic " in lower and any(_basic_passwords(text)):
        return "password"
    return _named_secret(text) if _cued(_NAME_CUES, lower) else None


def _cued(cues: str, lower: str) -> bool:
    return any(map(lower.__contains__, _split(cues)))


@cache
def _split(cues: str) -> list[str]:
    return cues.split("|")


def _basic_passwords(text: str) -> Iterator[bool]:
    from binascii import a2b_base64

    for match in _compile(
        r"\b(?:[Bb]asic|BASIC) ((?:[A-Za-z0-9+/]{4}){2,60}(?:[A-Za-z0-9+/]{2,3})?)(?![\w+/])"
    ).finditer(text):
        pair = _compile(r"[!-~]+?:([ -~]+)").fullmatch(a2b_base64(match[1] + "==").decode("latin-1"))
        yield pair is not None and not _is_reference(pair[1])


def _named_secret(text: str) -> str | None:
    """A value that the words before it call a password, a key or a token."""
    for name in _compile(_NAME).finditer(text):
        before = text[max(0, name.start() - 16) : name.start()]
        is_sure = _compile(_SURE_NAME).search(before + name[0])
        if (is_sure and _is_generated_soon(text, name.end())) or _follows_its_value(text, name, before):
            return "password" if name["password"] else "secret key or token"
        found = _compile(_VALUE).match(text, name.end())
        if not found or (name[0] == "auth" and before.endswith(("for ", "of ", "in "))):  # the subsystem
            continue
        value = found["quoted"].removesuffix("\\") if found["quoted"] else _trim(found["bare"])
        if _is_reference(value):
            continue
        # NAME=value as in an environment file, where even a plain word is the value itself.
        exported = found[0][0] == "=" and found[0][1] != " " and name[0].isupper()
        assigned = bool(found["sign"]) and not found["aside"]
        if name["password"]:
            if name[0].lower() in ("pass", "passe") and not (assigned or before.endswith(("_", "de "))):
                continue
            if before[-1:].islower() and name[0] == "pass":  # bypass, compass
                continue
            last = text[found.end() : found.end() + 1] in ("", "\n", "\r")
            literal = exported or (assigned and bool(found["quote"])) or before.upper().endswith("WITH ")
            if _is_password(value, literal=literal, alone=assigned and last and name[0].lower() != "pass"):
                return "password"
        elif not _compile(_NOT_SECRET_NAME).search(before):
            certain = _compile(r"(?i)(?:secret|[_-]token|(?:api|secret|access)[_-]?key)$").search(
                before + name[0]
            )
            literal = exported or (assigned and bool(found["quote"]))
            if _is_random(value) or (certain and assigned and _is_chosen_key(value, literal=literal)):
                return "secret key or token"
    return None


def _is_generated_soon(text: str, start: int) -> bool:
    """In mixed case, since a string of one case is as likely a commit or an id."""
    found = _compile(_SOON_AFTER).match(text, start)
    value = found[1] if found else ""
    mixed = value not in (value.lower(), value.upper()) and not value.isalpha()
    return mixed and _is_random(value) and not _is_placeholder(value)


def _follows_its_value(text: str, name: re.Match[str], before: str) -> bool:
    if not _compile(_ENDS_PHRASE).match(text, name.end()) or _compile(_NOT_SECRET_NAME).search(before):
        return False  # "the password hasher", "the cache key"
    found = _compile(_VALUE_BEFORE).search(text, max(0, name.start() - 280), name.start())
    value = _trim(found["value"]) if found else ""
    if _is_reference(value):
        return False
    chosen = name["password"] and all(_compile(kind).search(value) for kind in ("[A-Za-z]", r"\d"))
    return _is_random(value) or bool(chosen and _is_password(value, literal=False, alone=False))


def _trim(value: str) -> str:
    return _compile(r"[;&](?=[\w ]+=)").split(value)[0].lstrip("\"'`").rstrip(".,;:)]}\"'`\\*")


def _is_placeholder(value: str) -> bool:
    return not value or _compile(_PLACEHOLDER).search(value) is not None


def _is_reference(value: str) -> bool:
    """It says where the secret is, or what kind it is, and not the secret."""
    if _is_placeholder(value) and not (value.startswith("/") and value.count("/") < 3 and _is_random(value)):
        return True
    if value.lower() in _STOCK_WORDS or _compile(_METHOD).fullmatch(value):
        return True
    return bool(_compile(f"{_VARIABLE}|{_CODE}").fullmatch(value)) and not _is_random(value)


def _is_password(value: str, *, literal: bool, alone: bool) -> bool:
    if len(value) < 4 or _compile(_QUANTITY).fullmatch(value):
        return False
    if " " in value:  # a passphrase, unless it reads as a label or a message
        return (
            literal and value.islower() and not _compile(r"pass|\b(?:the|is|a|be|to|in|of)\b").search(value)
        )
    if literal or _is_random(value):
        return True
    if _compile(r"(?i)[a-z]+(?:[_/.-][a-z]+|[_-]v\d)*[?!]?").fullmatch(
        value
    ):  # words, or a name made of words
        described = _compile(r"(?i)(?:ed|ing|ly|ble|al|ive)$|[_/.]|pass").search(value)
        return not described and (value.count("-") >= 3 or (alone and len(value) >= 6))
    return len(value) >= 6 and not _compile(
        r"[A-Z]{2,8}-\d{1,5}|#\d+|--[\w=-]+|[\w.-]+@[\w-]+\.[a-z.]+"
    ).fullmatch(value)


def _is_chosen_key(value: str, *, literal: bool) -> bool:
    """A key that a person made up. Plain words joined by dashes are more often the name of a secret."""
    if len(value) < 8 or " " in value or _compile(_QUANTITY).fullmatch(value):
        return False
    if _compile(r"[a-z]+(?:[_/.:-](?:[a-z]+|v?\d{1,2}))+").fullmatch(value):
        return literal and value.count("-") >= 3
    return literal or _compile(r"[A-Za-z].*\d|\d.*[A-Za-z]").search(value) is not None


def _is_random(value: str) -> bool:
    """Generated, as against an identifier made of words."""
    if _compile(r"(?i)[0-9a-f]{20}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-").search(value):
        return True
    for run in _compile(r"[A-Za-z0-9+]{14,}").findall(value):
        pieces = _compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(run)
        if len(pieces) * 3 > len(run) or (len(pieces) > 1 and max(map(len, pieces)) >= 20):
            return True
    return False
