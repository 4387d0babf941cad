"""The daemon: its ingest and miner loops, which meet only in Redis and Kafka."""
