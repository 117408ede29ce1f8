"""The owner's key, and the sign-in codes, cookies and link tokens that are signed with it."""

import base64
import hashlib
import hmac
import secrets
from pathlib import Path

from filelock import FileLock
from itsdangerous import BadData, URLSafeTimedSerializer

from neuroplay.settings import Settings

OWNER = "owner"  # the owner's workspace
LINK_ID_BYTES = 5
CODE_SECONDS = 24 * 3600
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow


def data_folder(settings: Settings) -> Path:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.data_dir


def owner_key(settings: Settings) -> str:
    """NEUROPLAY_TOKEN, or else a key that is made once and kept where only this user can read it."""
    if settings.token and (given := settings.token.get_secret_value().strip()):
        return given
    path = data_folder(settings) / "token"
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not path.read_text(encoding="utf-8-sig").strip():
            path.write_text(secrets.token_urlsafe(32) + "\n", encoding="utf-8")
        return path.read_text(encoding="utf-8-sig").strip()


class Keys:
    """A new owner's key ends every cookie and every token."""

    def __init__(self, key: str) -> None:
        self.key = key
        signing = {"digest_method": hashlib.sha256}
        self.codes = URLSafeTimedSerializer(key, salt="code", signer_kwargs=signing)
        self.cookies = URLSafeTimedSerializer(key, salt="cookie", signer_kwargs=signing)
        # Browsers share cookies between ports, so two servers on one machine need two names.
        self.cookie_name = "neuroplay-" + hashlib.sha256(f"name/{key}".encode()).hexdigest()[:6]

    def workspace_of_key(self, key: str) -> str | None:
        return OWNER if secrets.compare_digest(key.encode(errors="replace"), self.key.encode()) else None

    def link(self, address: str) -> str:
        return f"{address}/signin?code={self.codes.dumps(secrets.token_hex(8))}"

    def nonce_of_code(self, code: str) -> str | None:
        return verified(self.codes, code, CODE_SECONDS)

    def link_token(self, link: str) -> str:
        """A link's id and its signature. So no token is stored, and yet its maker can copy it again."""
        return (
            link
            + base64.b32encode(hmac.digest(self.key.encode(), f"link/{link}".encode(), "sha256")).decode()[:18].lower()
        )

    def link_of_token(self, token: str) -> str | None:
        link = token[: 2 * LINK_ID_BYTES]
        return link if token.isascii() and secrets.compare_digest(token, self.link_token(link)) else None

    def cookie(self, workspace: str) -> str:
        return self.cookies.dumps(workspace)

    def workspace_of_cookie(self, cookie: str) -> str | None:
        return verified(self.cookies, cookie, COOKIE_SECONDS)


def verified(signer: URLSafeTimedSerializer, signed: str, seconds: int) -> str | None:
    try:
        return str(signer.loads(signed, max_age=seconds))
    except BadData:
        return None
