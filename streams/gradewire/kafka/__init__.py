"""Access to Kafka through confluent-kafka and aiokafka: topics, records and the homes of pools."""
