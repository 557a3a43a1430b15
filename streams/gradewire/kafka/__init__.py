"""Kafka: connections, topics, transactions and the homes of pools."""
