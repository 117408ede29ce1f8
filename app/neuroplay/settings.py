"""The server's options. Each is a flag of `neuroplay serve` and a variable NEUROPLAY_<OPTION>."""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MAX_DEFAULT_WORKERS = 8  # each holds its own copy of torch


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEUROPLAY_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data_dir: Path = user_data_path("neuroplay", appauthor=False)
    workers: int | None = Field(default=None, ge=1, le=256)
    no_browser: bool = False
    public_url: HttpUrl | None = None
    history: int = Field(default=2000, ge=1)
    slice_deadline: float = Field(default=60, gt=0)
    device: Literal["cpu", "cuda", "mps"] = "cpu"
    mirror: str | None = None
    timeline_megabytes: float = Field(default=2000, ge=0)
    open: bool = False
    quota_runs: int = Field(default=8, ge=1)
    quota_megabytes: float = Field(default=500, gt=0)
    quota_requests: float = Field(default=100, ge=1)
    pause_after: float = Field(default=180, gt=0)
    cluster: str | None = None
    cluster_key: Path | None = None
    with_local: bool = False
    token: SecretStr | None = None

    @field_validator("data_dir")
    @classmethod
    def expand(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @property
    def worker_count(self) -> int:
        from joblib import cpu_count  # unlike os.cpu_count, it heeds cgroup quotas and affinity

        return self.workers or min(int(cpu_count()), MAX_DEFAULT_WORKERS)

    def share(self) -> None:
        """Let the rest of this process, and the workers that it starts, find the same folder and device."""
        os.environ["NEUROPLAY_DATA_DIR"] = str(self.data_dir)
        os.environ["NEUROPLAY_DEVICE"] = self.device

    @property
    def store_file(self) -> Path:
        return self.data_dir / "neuroplay.sqlite"

    @property
    def address_file(self) -> Path:
        """Where a server notes its address, for commands that run beside it."""
        return self.data_dir / "address"

    @property
    def local_address_file(self) -> Path:
        """The same, but past any proxy."""
        return self.data_dir / "local-address"

    @property
    def prefix(self) -> str:
        """The sub-path under which the site is served: empty, or like /playground."""
        return urlsplit(str(self.public_url or "")).path.rstrip("/")

    def mirror_of(self, dataset: str) -> str | None:
        return self.mirror and f"{self.mirror.rstrip('/')}/{dataset}"

    def address(self, port: int) -> str:
        """Where a browser finds the site, without a closing slash."""
        return str(self.public_url).rstrip("/") if self.public_url else self.local_address(port)

    def local_address(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
