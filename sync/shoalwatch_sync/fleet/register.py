"""`fleet.json`: the fleet's secrets, and who belongs to it."""

from pydantic import BaseModel

from shoalwatch_sync.fleet.standing import Standing


class Member(BaseModel):
    secret: str
    """The key with which a device's updates are encrypted. A collector has none."""
    certificates: list[str]
    """Every one that it has been issued, oldest first, so that all can be revoked."""


class Register(BaseModel):
    hosts: list[str]
    """The broker's names and addresses. The first goes into the configurations."""
    port: int
    signing_key: str
    authority_key: str
    authority: str
    version: int = 0
    """That of the last update that was signed."""
    devices: dict[str, Member] = {}
    collectors: dict[str, Member] = {}
    """Those beyond the first."""
    revoked: list[int] = []
    """The serial numbers of revoked certificates."""
    standings: dict[str, Standing] = {}
    """There is one for each name that has ever been revoked."""

    @property
    def broker_url(self) -> str:
        host = self.hosts[0]
        is_ipv6 = ":" in host
        return f"mqtts://[{host}]:{self.port}" if is_ipv6 else f"mqtts://{host}:{self.port}"

    def set_standing(self, name: str, *, revoked: bool) -> None:
        last = max((standing.number for standing in self.standings.values()), default=0)
        self.standings[name] = Standing(number=last + 1, revoked=revoked)
