"""Opens what earlier releases stored. No other package asks which release something came from.

events.py      an old event's fields, as its release understood them
routing.py     a router that reads the old part of an input partition in that way
rules.py       the rules that have since been corrected, as they were
pools.py       what changes in a pool's rows
partitions.py  starts the changelog of a partition that has none
notices.py     turns on compaction of the lists topic, where that loses no old notice
backups.py     reads a backup of format 2
"""

from gradewire.upgrades.notices import upgrade_lists_topic
from gradewire.upgrades.partitions import PartitionUpgrade
from gradewire.upgrades.routing import router_for

__all__ = ["PartitionUpgrade", "router_for", "upgrade_lists_topic"]
