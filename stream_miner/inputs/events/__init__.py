"""Events' bytes to baskets. Knows nothing of Kafka or of files.

`codec` leads. `encodings` turns bytes into objects, with `avro` and `registry` for Confluent's framing.
`shapes` decodes only what the settings' `paths` name, and `mapping` makes columns of that for `assembly`.
"""

from stream_miner.inputs.arrays import Events, time_order
from stream_miner.inputs.events.codec import EventCodec, Sifted

__all__ = ["EventCodec", "Events", "Sifted", "time_order"]
