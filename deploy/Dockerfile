# Build from the repository's root: docker build --file deploy/Dockerfile .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY stream_miner stream_miner
RUN python -m venv /opt/stream-miner \
    && /opt/stream-miner/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt .

FROM python:3.14-slim
# The package's folder is read-only to this user, so compiled kernels go to the user's cache.
RUN useradd --create-home --uid 10001 miner \
    && install --directory --owner miner --group miner /home/miner/.cache
COPY --from=build /opt/stream-miner /opt/stream-miner
# Without a token, this address serves only probes and metrics.
ENV STREAM_MINER_HTTP=0.0.0.0:8470 \
    PATH=/opt/stream-miner/bin:$PATH \
    XDG_CACHE_HOME=/home/miner/.cache \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/miner
EXPOSE 8470
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8470/healthz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["stream-miner"]
CMD ["run"]
