"""A server that is reached by WebSocket, with the keys, retries and routes of any other."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path

from pytest_voiceeval.providers.address import Address
from pytest_voiceeval.providers.connections import proxy_for, tls_context
from pytest_voiceeval.providers.http import Endpoint


class SocketEndpoint(Endpoint):
    def __init__(
        self,
        address: Address,
        timeout_s: float,
        retries: int,
        *,
        headers: Mapping[str, str] | None = None,
        ca_file: Path | None = None,
    ) -> None:
        super().__init__(address, timeout_s, retries, headers=headers, ca_file=ca_file)
        self.proxy_url = None if address.is_loopback else proxy_for(address.route(""))
        self.proxy_is_secure = (self.proxy_url or "").startswith("https:")
        self.tls = tls_context(ca_file) if address.is_secure or self.proxy_is_secure else None
        self.session_queue = threading.Lock()
        """Held by the first of the threads that wait for a full server."""
        self.last_active_s = 0.0
        """When one of our sessions last got an event. While they do, a full server is working."""
