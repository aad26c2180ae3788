"""The fields that the organisation's state adds to an event before it is keyed by user.

A stamp says what the rest of the organisation had done by the time of the event. Stored events name their fields, so a
new stamp is empty in older events and needs no migration.
"""

import pyarrow as pa

STAMPS = pa.schema([])
