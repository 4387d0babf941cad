"""The daemon: the ingest loop, the mining loop, taking over from another miner, and their processes."""
