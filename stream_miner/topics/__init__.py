"""Kafka. No other package imports kafka-python."""
