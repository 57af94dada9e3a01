"""A SeaweedFS S3 server on loopback, which can be killed and started again on the same data."""

import os
import secrets
import subprocess

from tests.support.waiting import free_port, until

_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3Server:
    url = "s3://goalq/archive"

    def __init__(self, program, folder):
        folder.mkdir()
        self._program, self._folder = program, folder
        self._ports = {name: free_port() for name in _PORTS}
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "goalq",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
        }

    def start(self, answers):
        """Returns once `answers()` is true. SeaweedFS makes a bucket at its first write."""
        flags = [f"-{name}={port}" for name, port in self._ports.items()]
        flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        flags += ["-dir=.", "-s3", "-volume.max=0", "-master.volumeSizeLimitMB=64"]
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._program, "server", *flags],
                cwd=self._folder,
                env=os.environ | self.env,
                stdout=log,
                stderr=log,
            )
        until(lambda: self.process.poll() is not None or answers(), "the S3 server to start", timeout=180)
        assert self.process.poll() is None, (self._folder / "log").read_text()[-2000:]

    def kill(self):
        self.process.kill()
        self.process.wait()
