"""Installs a conda-forge package into the user's cache, with neither root nor conda."""

import asyncio
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from stream_miner.errors import StreamMinerError
from stream_miner.local.cache import cache_root, cached_folder

log = logging.getLogger(__name__)


def install(package: str, versions: str, *, dependencies: bool = True, beside: Sequence[str] = ()) -> Path:
    """The package's `bin` folder. Only the first call needs the network.

    `beside` names packages that it needs but does not list among its dependencies.
    """

    def fill(prefix: Path) -> None:
        log.info("Fetching %s from conda-forge into %s (first start only)", package, prefix)
        try:
            asyncio.run(_install(package, versions, dependencies, beside, prefix))
        except Exception as error:  # rattler's errors share no base class
            cause = " ".join(str(error).split())
            raise StreamMinerError(
                f"found no {package} {versions} on PATH, and could not fetch it from conda-forge: {cause}"
            ) from error

    # The name follows the versions, so a copy that an older release fetched is not taken for a new one.
    return cached_folder("-".join([package, *re.findall(r"[\d.]+", versions)]), fill) / "bin"


async def _install(
    package: str, versions: str, dependencies: bool, beside: Sequence[str], prefix: Path
) -> None:
    import rattler  # slow to load, and most starts install nothing

    downloads = cache_root() / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [f"{package} {versions}", *beside],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    wanted = [record for record in records if dependencies or record.name.normalized == package]
    await rattler.install(wanted, prefix, cache_dir=downloads / "packages", show_progress=False)
