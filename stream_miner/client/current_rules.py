"""Recommendations from the update that Redis holds. Loads no kernel."""

from stream_miner.client.queries import no_window
from stream_miner.errors import StreamMinerError
from stream_miner.inputs.catalogue_file import read_catalogue
from stream_miner.recommend.recommender import Recommender
from stream_miner.settings import Settings, load
from stream_miner.store.store import Store


def recommender(**settings: object) -> Recommender:
    """Read the daemon's current update from Redis, once, to answer any number of carts.

    Keywords are settings, as in `redis="redis://localhost:6379"` and `name="stream-miner"`.
    """
    return read_recommender(load(settings))


def read_recommender(settings: Settings) -> Recommender:
    with Store(settings) as store:
        snapshot, recipe = store.current.snapshot(), store.current.recipe()
    if snapshot is None:
        raise StreamMinerError(no_window(settings))
    # Names are in the snapshot, so only categories need the catalogue. Its path here may not be the miner's.
    as_mined = load({**recipe, **settings.as_given("catalogue")})
    has_categories = snapshot.derived != as_mined.dimension_prefixes
    return Recommender(snapshot, read_catalogue(as_mined) if has_categories else None)
