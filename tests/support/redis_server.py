"""A real redis-server on a free loopback port."""

import contextlib
import shutil
import socket
import subprocess
import time

PASSWORD = "a-password-for-the-tests"


class RedisServer:
    def __init__(self, folder):
        assert shutil.which("redis-server"), "Install Redis: apt-get install redis-server"
        self._folder = folder
        # Held throughout, so that no other test takes the port while Redis is down.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self._port = self._reserved.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self._port}/0"

    def start(self):
        import redis

        options = f"--bind 127.0.0.1 --port {self._port} --appendonly yes --requirepass {PASSWORD}"
        self._process = subprocess.Popen(
            ["redis-server", *options.split()], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        self.client = redis.Redis.from_url(self.url)
        while self._process.poll() is None:
            with contextlib.suppress(redis.ConnectionError):
                self.client.dbsize()
                return self
            time.sleep(0.01)
        raise RuntimeError("redis-server did not start")

    def kill(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    __enter__ = start

    def __exit__(self, *error):
        self.kill()
        self._reserved.close()
