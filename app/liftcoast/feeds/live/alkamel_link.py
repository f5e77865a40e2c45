"""A link to Al Kamel's server: TLS with a pinned certificate, and then a login."""

import socket
import ssl
from typing import Literal

from liftcoast.feeds.live.adapter import LinkLostError
from liftcoast.feeds.live.address import ServerAddress
from liftcoast.feeds.live.alkamel import AlKamel
from liftcoast.feeds.live.link import LinkStatus
from liftcoast.feeds.live.login import Pins, fingerprint_of, keyring_password
from liftcoast.feeds.live.recording import Recorder
from liftcoast.feeds.live.server_link import ServerLink


class AlKamelLink(ServerLink):
    """It sends nothing until the certificate is the accepted one. `status.needs` says what to ask."""

    def __init__(
        self, address: ServerAddress, adapter: AlKamel, recorder: Recorder, pins: Pins
    ) -> None:
        super().__init__(address, adapter, recorder)
        self._log_in, self._pins = adapter.log_in, pins
        self._password: str | None = None
        self._needs: Literal["fingerprint", "password"] | None = None
        self._fingerprint = ""

    @property
    def status(self) -> LinkStatus:
        needs = self._needs
        fingerprint = self._fingerprint if needs == "fingerprint" else ""
        return super().status._replace(needs=needs, fingerprint=fingerprint)

    def accept_certificate(self, fingerprint: str) -> None:
        """Pin the fingerprint that the user has checked, in place of any earlier one."""
        self._pins.pin(self.address, fingerprint)
        self._given("fingerprint")

    def give_password(self, password: str) -> None:
        """It is kept in memory, for reconnecting, and nowhere else."""
        self._password = password
        self._given("password")

    def _given(self, answer: str) -> None:
        with self._changed:
            if self._needs == answer:
                self._needs = None
            self._changed.notify_all()

    def _may_connect(self) -> bool:
        return self._needs is None or (self._needs == "password" and self._password is not None)

    def _refused(self) -> None:
        # The account may only be in use elsewhere, so the same password is tried again.
        self._needs = "password"

    def _connect(self) -> socket.socket:
        # No public authority signs the timekeeper's certificate. The pin is the whole check.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        self._needs = None
        connection = context.wrap_socket(super()._connect(), server_hostname=self.address.host)
        try:
            self._check_certificate(connection.getpeercert(binary_form=True) or b"")
            self._log_in(self.address.user, self._found_password())
        except LinkLostError:
            connection.close()
            raise
        return connection

    def _check_certificate(self, certificate: bytes) -> None:
        found, pinned = fingerprint_of(certificate), self._pins.get(self.address)
        if pinned is None:
            self._fingerprint, self._needs = found, "fingerprint"
            raise LinkLostError(
                f"The certificate of {self.address.server} has the SHA-256 fingerprint {found}. "
                "Check it with the timekeeper, and accept it to log in"
            )
        if found != pinned:
            raise LinkLostError(
                f"The certificate of {self.address.server} has changed, so no login was sent. "
                f"Its fingerprint is now {found}, and the accepted one is {pinned}"
            )

    def _found_password(self) -> str:
        if self._password is None:
            self._password = keyring_password(self.address) or self._password
        if self._password is None:
            self._needs = "password"
            raise LinkLostError(f"The password of {self.address.user} is needed")
        return self._password
