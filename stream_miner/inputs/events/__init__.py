"""Events' bytes to baskets. Knows nothing of Kafka or of files.

`codec` reads each value through `default_shape` or, when the settings name fields, through `mapping`.
That compiles `paths` to `shapes`, and gives what they find a meaning in `order_lines` and `leaves`.
`encodings` turns bytes into values, within `limits`, with `avro` and `registry` for Confluent's framing.
"""

from stream_miner.inputs.events.arrays import Events, time_order
from stream_miner.inputs.events.codec import EventCodec, Sifted

__all__ = ["EventCodec", "Events", "Sifted", "time_order"]
