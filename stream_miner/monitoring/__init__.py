"""How a worker and the whole service are doing: probes, metrics and `status`."""
