"""Which key a server is given."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import NamedTuple

from pytest_voiceeval.providers.address import Address

URL_BY_PROVIDER = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com"}


class KeyedAddress(NamedTuple):
    address: Address
    key_name: str
    """The variable that its key comes from, or should be put in."""


def provider_url(provider: str) -> str:
    """As in the providers' own packages, `…_BASE_URL` says where their key is meant to go."""
    return os.environ.get(f"{provider.upper()}_BASE_URL", "").strip() or URL_BY_PROVIDER[provider]


def with_key(url: str, provider: str, role: str) -> KeyedAddress:
    """`role` is `judge`, `asr` or `tts`. A provider's key goes to that provider's host alone."""
    base_url_name, own_name = f"{provider.upper()}_BASE_URL", f"VOICEEVAL_{role.upper()}_API_KEY"
    option = f"--{role}-url" if url else base_url_name
    address = Address.parse(url or provider_url(provider), option=option)
    homes = (URL_BY_PROVIDER[provider], provider_url(provider))
    is_home = any(
        Address.parse(home, option=base_url_name).origin == address.origin for home in homes
    )
    has_own_key = bool(os.environ.get(own_name, "").strip())
    key_name = f"{provider.upper()}_API_KEY" if is_home and not has_own_key else own_name
    return KeyedAddress(replace(address, api_key=os.environ.get(key_name, "").strip()), key_name)
