"""A local Kafka and Redis, and a simulated shop, for the demo and the tests."""
