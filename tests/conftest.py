import os
import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import stream

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """Other people's results, which are not ours to distribute."""
    if not os.environ.get("REFERENCE_DATA"):
        pytest.skip("REFERENCE_DATA is unset")
    return Path(os.environ["REFERENCE_DATA"])


@pytest.fixture(scope="session")
def reference(reference_data):
    return reference_data / "stream"


@pytest.fixture(scope="session")
def mock_stars():
    return stream.simulate(stream.MOCK_AAU, seed=0)


@pytest.fixture
def serve():
    """Serves a folder on loopback, and gives its address."""
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ExitStack() as stack:

        def serve(folder):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}/"

        yield serve


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return path or pytest.skip("Chromium is not on the PATH")
