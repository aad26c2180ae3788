"""The fields that the organisation's state adds to an event before it is keyed by user.

A stamp says what the rest of the organisation had done by the time of the event. Stored events name their fields, so a
new stamp is empty in older events and needs no migration. An event's subject is what it touched or where it sent
data. The counts of people leave out the event's own user, and stop at the size of the sample that the state keeps.
"""

import pyarrow as pa

STAMPS = pa.schema(
    {
        "colleagues": pa.uint8(),  # people who used the subject in the last 64 days
        "colleagues_lately": pa.uint8(),  # people who used it today or in the three days before
        "other_teams_own": pa.uint8(),  # 1 if one team, not the user's, uses it on twice as many days as any other
        "other_teams": pa.uint8(),  # teams other than the user's that used it in the last 64 days
        "other_teams_rate": pa.float32(),  # the share of the other teams' working days on which they used it
        "team": pa.int64(),  # the key of the user's department or, with none, of those who work where they do
        "team_days": pa.uint16(),  # person-days that the user's teammates worked in the last 64 days
        "team_rate": pa.float32(),  # the share of those with the subject or, if higher, of teammates with it lately
        "team_count": pa.float32(),  # how many events of this kind a teammate has on a busy day
        "team_amount": pa.float32(),  # how much a teammate moves in events of this kind on a busy day
        "host_colleagues": pa.uint8(),  # people who used the host in the last 64 days
        "host_owner": pa.string(),  # the host's usual user, if that is somebody else
        "host_owner_minutes": pa.uint16(),  # minutes since that person last used the host
        "country_colleagues": pa.uint8(),  # people who acted from the same country in the last 64 days
        "previous_country": pa.string(),  # the last other country from which the user acted, within three days
        "previous_country_minutes": pa.uint16(),  # minutes since the user last acted from there
    }
)
