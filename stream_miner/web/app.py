"""Puts the paths together."""

from importlib.metadata import version
from threading import Event, Thread

from fastapi import FastAPI
from starlette.types import ASGIApp

from stream_miner.settings import Settings
from stream_miner.web.monitor import Monitor
from stream_miner.web.probes import add_probes


def probes_only(monitor: Monitor) -> FastAPI:
    app = FastAPI(openapi_url=None)
    add_probes(app, monitor, lambda: None)
    return app


def whole_api(settings: Settings, monitor: Monitor, stop: Event) -> ASGIApp:
    """Follows Redis until `stop`."""
    from stream_miner.inputs.catalogue import read_catalogue
    from stream_miner.web.api import Api
    from stream_miner.web.follower import Follower
    from stream_miner.web.schemas import components

    follower = Follower(settings, read_catalogue(settings))
    Thread(target=follower.run, args=(stop,), name="follower", daemon=True).start()
    # The framework's pages of documentation load their scripts from elsewhere.
    app = FastAPI(title="stream-miner", version=version("stream-miner"), docs_url=None, redoc_url=None)
    api = Api(settings, follower, monitor, stop)
    api.add_to(app)
    add_probes(app, monitor, lambda: "the rules are loading" if follower.is_loading() else None)
    app.openapi().update(components=components(), security=[{}, {"token": []}])
    return api.in_front_of(app)
