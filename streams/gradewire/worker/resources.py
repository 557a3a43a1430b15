"""What the partitions of one worker share."""

from dataclasses import dataclass

from gradewire.engine.cache import Allowance
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes
from gradewire.settings import Settings
from gradewire.store.connection import Connection
from gradewire.worker.feed import Feeds
from gradewire.worker.metrics import Metrics
from gradewire.worker.output import Packer
from gradewire.worker.pool_gauges import PoolGauges
from gradewire.worker.server_watch import TopicWatch


@dataclass
class WorkerResources:
    settings: Settings
    kafka: KafkaCluster
    redis: Connection
    homes: Homes
    topics: TopicWatch
    feeds: Feeds
    packer: Packer
    metrics: Metrics
    pool_gauges: PoolGauges
    cache_memory: Allowance
