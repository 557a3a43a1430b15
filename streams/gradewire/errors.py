"""What can go wrong with the servers. Each message is fit to show to a user."""


class ServiceError(Exception):
    """Kafka or Redis cannot do what was asked."""


class KafkaAway(ServiceError):
    """Kafka did not answer, or refused a request. A retry may work."""


class KafkaRefused(KafkaAway):
    """Kafka answered with an error, such as a missing right."""


class RedisAway(ServiceError):
    """Redis did not answer, or refused a command. A retry may work."""


class RegistryAway(ServiceError):
    """The schema registry did not answer, or refused a request. A retry may work."""


class RuleUnavailable(ServiceError):
    """This process lacks the plug-in, or the version of it, that rates a pool."""


class Surprise(ServiceError):
    """A partition's data has changed under its worker, which must take the partition over again."""


class Halt(ServiceError):
    """Continuing would lose or corrupt data. The message says what the operator must do."""
