"""Kafka, through the public clients of confluent-kafka and aiokafka: topics, records and pools' homes."""
