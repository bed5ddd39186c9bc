"""A fleet as `shoalwatch fleet` makes it, behind real mosquitto with its own configuration."""

from harness.rig import Collecting, Site, write_toml
from harness.support import ROOT, shoalwatch
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.support.config import read_config
from shoalwatch_sync.wire.link import BrokerSettings

EXAMPLES = ROOT / "firmware_config"
SHORT_TRIAL = {"trial_s": 5}


class FleetSite(Site):
    """A site with TLS. `keys` is its fleet's folder."""

    def __init__(self, folder, mosquitto, master):
        super().__init__(folder, mosquitto, master)
        self.keys = folder / "fleet"
        self.url = f"mqtts://127.0.0.1:{mosquitto.port}"
        self.config = self.keys / "devices/reef/agent.toml"

    def create(self, *devices):
        Fleet.create(self.keys, ["127.0.0.1"], self.mosquitto.port, EXAMPLES)
        with Fleet.opened(self.keys) as fleet:
            for name in devices:
                fleet.add_device(name, EXAMPLES, 999)

    def collector_config(self):
        return read_config(self.keys / "collector/collector.toml", CollectorConfig)

    def centre(self):
        self.mosquitto.start_with((self.keys / "broker/mosquitto.conf").read_text())
        config = self.collector_config()
        self.collector = self.keep(Collecting(config.broker, self.master, revoked=config.revoked))

    def command(self, *arguments, **options):
        return shoalwatch("fleet", *arguments, "--fleet", self.keys, **options)

    def credentials(self, folder):
        """Those in a device's folder, with this fleet's authority."""
        trusted = self.keys / "broker/ca.pem"
        return BrokerSettings(url=self.url, ca=trusted, certificate=folder / "device.pem", key=folder / "device.key")

    def strangers(self):
        """Another fleet."""
        return Fleet.create(self.folder / "strangers", ["127.0.0.1"], 1, EXAMPLES)

    def push_config(self, *sources, **settings):
        new = self.settings(*sources, updates=SHORT_TRIAL, site={"timezone": "UTC"}, **settings)
        self.command("push-config", "reef", write_toml(self.folder / "new.toml", new), "--db", self.db)

    def outcome(self, number=1):
        """Wait for the end of the update with this number, counting from 1, and give its state and its detail."""
        ended = """
            SELECT state, detail FROM reports LEFT JOIN orders USING (id) WHERE state != 'trying' ORDER BY reports.rowid
        """
        return self.until(ended, number)[number - 1]
