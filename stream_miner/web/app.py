"""Puts the paths together."""

from importlib.metadata import version
from threading import Event, Thread

from fastapi import FastAPI
from starlette.types import ASGIApp

from stream_miner.settings import Settings
from stream_miner.web.probes import add_probes
from stream_miner.web.worker import Worker


def probes_only(worker: Worker) -> FastAPI:
    app = FastAPI(openapi_url=None)
    add_probes(app, worker, lambda: None)
    return app


def whole_api(settings: Settings, worker: Worker, stop: Event) -> ASGIApp:
    """Follows Redis until `stop`."""
    from stream_miner.inputs.catalogue_file import read_catalogue
    from stream_miner.web.follower import Follower
    from stream_miner.web.routes import Api
    from stream_miner.web.schemas import components

    follower = Follower(settings, read_catalogue(settings))
    Thread(target=follower.run, args=(stop,), name="follower", daemon=True).start()
    # The framework's pages of documentation load their scripts from elsewhere.
    app = FastAPI(title="stream-miner", version=version("stream-miner"), docs_url=None, redoc_url=None)
    api = Api(settings, follower, worker, stop)
    api.add_to(app)
    add_probes(app, worker, lambda: "the rules are loading" if follower.is_loading() else None)
    app.openapi().update(components=components(), security=[{}, {"token": []}])
    return api.in_front_of(app)
