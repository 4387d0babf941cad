# Build from the repository's root: docker build --file deploy/Dockerfile .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY stream_miner stream_miner
RUN python -m venv /opt/stream-miner \
    && /opt/stream-miner/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
# The package's folder is read-only to this user, so compiled kernels go to the user's cache.
RUN useradd --create-home --uid 10001 miner \
    && install --directory --owner miner --group miner /home/miner/.cache
COPY --from=build /opt/stream-miner /opt/stream-miner
ENV PATH=/opt/stream-miner/bin:$PATH \
    XDG_CACHE_HOME=/home/miner/.cache \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/miner
ENTRYPOINT ["stream-miner"]
CMD ["run"]
